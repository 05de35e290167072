package main

func web(*lab) []figure { return nil }
