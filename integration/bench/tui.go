package main

func tui(*lab) []figure { return nil }
