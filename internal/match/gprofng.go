package match

import "path"

// archivedName returns the name under which a gprofng experiment's archives folder has its copy of a file:
// the file's own name, an underscore, and eleven characters from a checksum of its folder.
func archivedName(recordedPath string) string {
	const (
		polynomial = 0x807 // of a CRC-64 that shifts left, which hash/crc64 cannot
		alphabet   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
	)
	folder, file := path.Split(recordedPath)
	var sum uint64
	for _, c := range []byte(folder) {
		sum ^= uint64(c) << 56
		for range 8 {
			sum = sum<<1 ^ sum>>63*polynomial
		}
	}
	name := []byte(file + "_")
	for shift := 0; shift < 64; shift += 6 {
		name = append(name, alphabet[sum>>shift%64])
	}
	return string(name)
}
