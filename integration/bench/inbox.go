package main

func inbox(*lab) []figure { return nil }
