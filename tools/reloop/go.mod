module github.com/symdrop/symdrop/tools/reloop

go 1.26.0

require github.com/symdrop/symdrop v0.0.0

// For the bounds-checked cursor.
replace github.com/symdrop/symdrop => ../..
