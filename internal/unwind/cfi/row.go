package cfi

import "github.com/symdrop/symdrop/internal/base/cursor"

// Columns is how many registers are followed: enough for arm64's general ones, its stack pointer and its pc.
const Columns = 33

// maxState bounds DW_CFA_remember_state, which compilers nest once or twice.
const maxState = 32

// maxExpression bounds what each of a function's rows may keep. Real ones have a few dozen bytes.
const maxExpression = 256

// maxFDE bounds the work for each address, since a function's instructions are run from their start.
const maxFDE = 256 << 10

// Kind is how a rule finds its value.
type Kind uint8

// The kinds of rule. The CFA, or canonical frame address, is the stack pointer before the call.
const (
	Unchanged    Kind = iota // the register still has the caller's value
	Undefined                // the value is lost
	AtCFA                    // in memory at CFA + Offset
	FromCFA                  // CFA + Offset itself
	FromRegister             // register Base + Offset
	AtExpression             // in memory at the expression's result
	IsExpression             // the expression's result itself
)

// A Rule says where the caller's value of one register is.
type Rule struct {
	Kind       Kind
	Register   uint8 // whose value it is
	Base       uint8 // Columns for one that is not followed
	Offset     int32
	Expression []byte
}

// A Row says how to get from the registers at one address to the caller's.
type Row struct {
	CFA           Rule
	ReturnAddress Rule
	Saved         []Rule // the other registers that have changed
	// Signal says that the caller made no call but was interrupted, so that its address is exact.
	Signal bool
	// Vectors has the offsets from the CFA at which arm64's d8 to d15 are saved: 0 if one is unchanged, or Elsewhere.
	Vectors [8]int32
}

// Elsewhere stands for a rule for a vector register that is not followed.
const Elsewhere = 1

const firstKeptVector = 72

type state struct {
	cfa     Rule
	columns [Columns]Rule
	vectors [8]int32
}

// A machine runs call frame instructions up to one address.
type machine struct {
	state
	table            *Table
	cie              *cie
	initial          state
	remembered       []state
	location, target uint64
}

func (t *Table) run(f *fde, address uint64) (Row, error) {
	if f.instructions.Len() > maxFDE {
		f.instructions.Failf("an FDE has %d bytes of instructions", f.instructions.Len())
		return Row{}, f.instructions.Err()
	}
	m := machine{table: t, cie: &f.cie, location: f.start, target: address}
	if err := m.execute(f.cie.instructions); err != nil {
		return Row{}, err
	}
	m.initial = m.state
	if err := m.execute(f.instructions); err != nil {
		return Row{}, err
	}
	if m.cfa.Kind == Unchanged || f.cie.returnColumn >= Columns {
		f.instructions.Failf("an FDE lacks a frame address or a return address")
		return Row{}, f.instructions.Err()
	}
	row := Row{CFA: m.cfa, Signal: f.cie.signal, Vectors: m.vectors}
	for register, rule := range &m.columns {
		rule.Register = uint8(register)
		if uint64(register) == f.cie.returnColumn {
			row.ReturnAddress = rule
		} else if rule.Kind != Unchanged {
			row.Saved = append(row.Saved, rule)
		}
	}
	return row, nil
}

// The call frame instructions, DW_CFA_*. The first three have an operand in their low six bits.
const (
	advanceLoc = 0x40
	offset     = 0x80
	restore    = 0xc0

	nop                    = 0x00
	setLoc                 = 0x01
	advanceLoc1            = 0x02
	advanceLoc2            = 0x03
	advanceLoc4            = 0x04
	offsetExtended         = 0x05
	restoreExtended        = 0x06
	undefined              = 0x07
	sameValue              = 0x08
	inRegister             = 0x09
	rememberState          = 0x0a
	restoreState           = 0x0b
	defCFA                 = 0x0c
	defCFARegister         = 0x0d
	defCFAOffset           = 0x0e
	defCFAExpression       = 0x0f
	expression             = 0x10
	offsetExtendedSF       = 0x11
	defCFASF               = 0x12
	defCFAOffsetSF         = 0x13
	valOffset              = 0x14
	valOffsetSF            = 0x15
	valExpression          = 0x16
	negateRAStateWithPC    = 0x2c
	negateRAState          = 0x2d
	argsSize               = 0x2e
	negativeOffsetExtended = 0x2f
)

func (m *machine) execute(c cursor.Cursor) error {
	for c.Len() > 0 && m.location <= m.target {
		op := c.U8()
		operand := uint64(op & 0x3f)
		switch op & 0xc0 {
		case advanceLoc:
			m.location += operand * m.cie.codeFactor
		case offset:
			m.set(operand, Rule{Kind: AtCFA, Offset: m.factored(int64(c.ULEB()))})
		case restore:
			m.reset(operand)
		default:
			m.executeExtended(op, &c)
		}
	}
	return c.Err()
}

func (m *machine) executeExtended(op byte, c *cursor.Cursor) {
	switch op {
	case nop, negateRAState, negateRAStateWithPC: // the walker strips every return address, signed or not
	case argsSize:
		c.ULEB()
	case setLoc:
		m.location = m.table.address(c, m.cie.encoding)
	case advanceLoc1, advanceLoc2, advanceLoc4:
		m.location += c.Uint(1<<(op-advanceLoc1)) * m.cie.codeFactor

	case offsetExtended:
		m.set(c.ULEB(), Rule{Kind: AtCFA, Offset: m.factored(int64(c.ULEB()))})
	case offsetExtendedSF:
		m.set(c.ULEB(), Rule{Kind: AtCFA, Offset: m.factored(c.SLEB())})
	case negativeOffsetExtended:
		m.set(c.ULEB(), Rule{Kind: AtCFA, Offset: m.factored(-int64(c.ULEB()))})
	case valOffset:
		m.set(c.ULEB(), Rule{Kind: FromCFA, Offset: m.factored(int64(c.ULEB()))})
	case valOffsetSF:
		m.set(c.ULEB(), Rule{Kind: FromCFA, Offset: m.factored(c.SLEB())})
	case restoreExtended:
		m.reset(c.ULEB())
	case undefined:
		m.set(c.ULEB(), Rule{Kind: Undefined})
	case sameValue:
		m.set(c.ULEB(), Rule{})
	case inRegister:
		m.set(c.ULEB(), Rule{Kind: FromRegister, Base: column(c.ULEB())})
	case expression:
		m.set(c.ULEB(), Rule{Kind: AtExpression, Expression: readExpression(c)})
	case valExpression:
		m.set(c.ULEB(), Rule{Kind: IsExpression, Expression: readExpression(c)})

	case defCFA:
		m.cfa = Rule{Kind: FromRegister, Base: column(c.ULEB()), Offset: int32(c.ULEB())}
	case defCFASF:
		m.cfa = Rule{Kind: FromRegister, Base: column(c.ULEB()), Offset: m.factored(c.SLEB())}
	case defCFARegister:
		m.cfa.Kind, m.cfa.Base = FromRegister, column(c.ULEB())
	case defCFAOffset:
		m.cfa.Offset = int32(c.ULEB())
	case defCFAOffsetSF:
		m.cfa.Offset = m.factored(c.SLEB())
	case defCFAExpression:
		// The offset stays: assembly in OpenSSL and libgcrypt goes back to a register without giving it again.
		m.cfa.Kind, m.cfa.Expression = IsExpression, readExpression(c)

	case rememberState:
		if len(m.remembered) == maxState {
			c.Failf("more than %d states are remembered", maxState)
		}
		m.remembered = append(m.remembered, m.state)
	case restoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Failf("no state is remembered")
			return
		}
		m.state, m.remembered = m.remembered[last], m.remembered[:last]
	default:
		c.Failf("the instruction %#x is unknown", op)
	}
}

func readExpression(c *cursor.Cursor) []byte {
	code := c.Bytes(c.ULEB())
	if len(code) > maxExpression {
		c.Failf("an expression of %d bytes", len(code))
	}
	return code
}

func (m *machine) factored(n int64) int32 { return int32(n * m.cie.dataFactor) }

func (m *machine) set(register uint64, rule Rule) {
	if register < Columns {
		m.columns[register] = rule
	} else if i := register - firstKeptVector; i < uint64(len(m.vectors)) {
		if m.vectors[i] = rule.Offset; rule.Kind != AtCFA && rule.Kind != Unchanged {
			m.vectors[i] = Elsewhere
		}
	}
}

func (m *machine) reset(register uint64) {
	if register < Columns {
		m.columns[register] = m.initial.columns[register]
	} else if i := register - firstKeptVector; i < uint64(len(m.vectors)) {
		m.vectors[i] = m.initial.vectors[i]
	}
}

func column(register uint64) uint8 { return uint8(min(register, Columns)) }
