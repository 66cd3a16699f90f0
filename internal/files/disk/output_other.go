//go:build !linux && !darwin

package disk

import (
	"io/fs"
	"os"
)

func mark(string)                           {}
func isMarked(string, fs.FileInfo) bool     { return false }
func copyOwner(*os.File, fs.FileInfo) error { return nil }
