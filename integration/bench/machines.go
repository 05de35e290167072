package main

func machines(*lab) []figure { return nil }
