// Package budget bounds the time or memory that a damaged or crafted file can cost.
package budget

// A Budget is how much more may be used, in whatever unit its owner counts. It is not safe for concurrent use.
type Budget int64

// Spend takes an amount, and reports whether it was there to take. Once overdrawn, it stays so until Grant.
func (b *Budget) Spend(amount int64) bool {
	*b -= Budget(amount)
	return *b >= 0
}

// Grant adds to the budget, as when more input has been read.
func (b *Budget) Grant(amount int64) { *b += Budget(amount) }

// Overdrawn reports whether more was spent than there was.
func (b *Budget) Overdrawn() bool { return *b < 0 }
