// One of each kind of instruction whose decoding or spelling needs care.
sample:
	bti c
	paciasp
	stp x29, x30, [sp, #-32]!
	mrs x21, tpidr_el0
	adrp x0, sample
	adr x3, 1f
	ldr x1, 1f
	ldrh w4, [x4, w3, uxtw #1]
	fcmp d0, #0.0
	casal x0, x1, [x2]
	casb w0, w1, [sp]
	ldaddal w0, w0, [x1]
	stadd x0, [x1]
	swpl x0, x0, [x1]
	ldapr w0, [x1]
	ld1b {z0.b}, p0/z, [x1]
	fmla v0.4s, v1.4s, v2.4s
	cbz x0, 1f
	tbnz w0, #4, sample
	b.ne sample
	bl sample
	blr x8
	br x17
	b 1f
	nop
1:	ldp x29, x30, [sp], #32
	brk #1000
	udf #0
	retaa
	ret
