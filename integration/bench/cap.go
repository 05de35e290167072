package main

func capabilities(*lab) []figure { return nil }
