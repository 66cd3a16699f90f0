package code

import "golang.org/x/arch/x86/x86asm"

func (i Instruction) textAMD64(syntax Syntax) string {
	inst, name := decodeX86(i.Bytes)
	if name != "" {
		return name
	}
	if syntax == Intel {
		return x86asm.IntelSyntax(inst, i.Address, nil)
	}
	return x86asm.GNUSyntax(inst, i.Address, nil)
}
