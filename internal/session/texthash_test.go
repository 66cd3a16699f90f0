package session

import (
	"crypto/sha1"
	"fmt"
	"testing"
)

func TestTheHashOfTextStandsForAMissingBuildID(t *testing.T) {
	hash := fmt.Sprintf("%x", sha1.Sum(make([]byte, 0x10000)))
	wantStacks(t, files{"perf.data": sampleIn("/bin/app", hash).Bytes(), "renamed": library("", "work")}.profile(t), "work")
	wantStacks(t, files{"perf.data": sampleIn("/bin/app", idA).Bytes(), "app": library("", "work")}.profile(t), "[build-id-mismatch]")
}
