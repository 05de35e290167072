package main

func audit(*lab) []figure { return nil }
