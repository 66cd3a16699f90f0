package model

import "fmt"

const (
	averageText = 8 << 10
	spareText   = 512 << 20
)

// A TextBudget finds a small file that stands for terabytes of text, by referring to one long string many times.
type TextBudget struct{ excess int64 }

// Use counts one thing that has these texts, such as a call with its name and source file.
func (b *TextBudget) Use(texts ...string) {
	b.excess -= averageText
	for _, text := range texts {
		b.excess += int64(len(text))
	}
}

// Err returns an error if the texts are beyond the limit.
func (b *TextBudget) Err() error {
	if b.excess > spareText {
		return fmt.Errorf("its names and paths average more than %d KiB at each use, which is the limit", averageText>>10)
	}
	return nil
}
