package textfile

// Chars is text in either of its forms.
type Chars interface{ string | []byte }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// Field splits text at its first run of spaces and tabs.
func Field[T Chars](text T) (field, rest T) {
	end := 0
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	next := end
	for next < len(text) && isBlank(text[next]) {
		next++
	}
	return text[:end], text[next:]
}

// LastField splits text at its last run of spaces and tabs.
func LastField[T Chars](text T) (rest, field T) {
	start := len(text)
	for start > 0 && !isBlank(text[start-1]) {
		start--
	}
	end := start
	for end > 0 && isBlank(text[end-1]) {
		end--
	}
	return text[:end], text[start:]
}

// hexDigits holds each digit's value plus one.
var hexDigits = [256]byte{
	'0': 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	'a': 11, 12, 13, 14, 15, 16,
	'A': 11, 12, 13, 14, 15, 16,
}

// Hex parses up to 16 hexadecimal digits, with or without 0x.
func Hex[T Chars](text T) (value uint64, ok bool) {
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		text = text[2:]
	}
	if len(text) == 0 || len(text) > 16 {
		return 0, false
	}
	for i := range len(text) {
		digit := hexDigits[text[i]]
		if digit == 0 {
			return 0, false
		}
		value = value<<4 | uint64(digit-1)
	}
	return value, true
}

// Decimal parses a number that has only digits and fits in an int64.
func Decimal[T Chars](text T) (value uint64, ok bool) {
	if len(text) == 0 || len(text) > 19 {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		value = value*10 + uint64(digit)
	}
	return value, value < 1<<63
}
