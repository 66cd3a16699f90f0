//go:build !linux

package main

func tuneHeap() (ballast []byte) { return nil }
