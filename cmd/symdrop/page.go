//go:build page

package main

import _ "embed"

// page is the viewer that the html export fills. make copies it here.
//
//go:embed symdrop.html
var page string
