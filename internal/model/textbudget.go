package model

import (
	"fmt"

	"github.com/symdrop/symdrop/internal/base/budget"
)

const (
	maxAverageText = 8 << 10
	maxTextBase    = 512 << 20
)

// A TextBudget finds a small file that stands for terabytes of text, by referring to one long string many times.
type TextBudget struct{ beyondBase budget.Budget }

// Use counts one thing that has these texts, such as a call with its name and source file.
func (b *TextBudget) Use(texts ...string) {
	b.beyondBase.Grant(maxAverageText)
	for _, text := range texts {
		b.beyondBase.Spend(int64(len(text)))
	}
}

// Err returns an error if the texts are beyond the limit.
func (b *TextBudget) Err() error {
	if left := b.beyondBase + maxTextBase; left.Overdrawn() {
		return fmt.Errorf("its names and paths average more than %d KiB at each use, which is the limit", maxAverageText>>10)
	}
	return nil
}
