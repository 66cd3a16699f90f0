//go:build !page

package main

// page is empty in a build with Go alone, and the html export then says how to get it.
var page string
