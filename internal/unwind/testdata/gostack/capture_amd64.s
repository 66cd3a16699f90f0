#include "textflag.h"

TEXT ·capture(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ into+0(FP), DI
	LEAQ ·capture(SB), AX
	MOVQ AX, pc+8(FP)
	MOVQ SP, SI
	MOVQ SI, sp+16(FP)
	MOVQ 8(R14), CX // the goroutine's stack.hi
	SUBQ SI, CX
	MOVQ CX, size+24(FP)
	REP
	MOVSB
	RET
