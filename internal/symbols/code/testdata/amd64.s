# One of each kind of instruction whose decoding or spelling needs care.
sample:
	endbr64
	push %rbp
	pushq $-2
	sub $-128,%rsp
	movl $-1,(%r13)
	andb $-3,(%rax,%rbx)
	movabs $0x7fffffffffff,%rcx
	movslq %ebx,%rcx
	cltq
	shl %eax
	sarq $3,8(%rsp)
	mov %fs:0x28,%rax
	mov -8(,%rcx,8),%r9w
	lea sample(%rip),%rdi
	movsbl (%r12),%ecx
	sete %sil
	rep stosq
	repz cmpsb
	in (%dx),%al
	je 1f
	lock
1:	cmpxchg %edx,(%rdi)
	call sample
	call *%rax
	call *%r11
	call *8(%rax)
	call *(%rax,%rcx,8)
	call *16(%rsp)
	call *0x400(%rsp)
	call *sample(%rip)
	notrack jmp *%rcx
	bnd jmp sample
	xchg %ax,%ax
	.byte 0x66,0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
	fldt 8(%rsp)
	fxch %st(1)
	fucomip %st(0),%st
	fstp %st(0)
	prefetcht0 64(%rdi)
	clwb (%rdi)
	clflushopt (%rdi)
	rdseed %r10
	rdrand %eax
	stac
	adcx (%rsi),%r8
	adox %r15,%r14
	mulx %rcx,%rax,%rbx
	sarx %eax,%r8d,%eax
	sha256rnds2 %xmm15,%xmm14
	sha1rnds4 $1,%xmm1,%xmm2
	pclmulqdq $0x11,%xmm1,%xmm2
	cmpltsd %xmm1,%xmm0
	vmovdqu %fs:16(%rax),%ymm0
	vinsertf128 $1,(%rsi,%rax),%ymm3,%ymm3
	vfmadd213sd sample(%rip),%xmm1,%xmm0
	vpminsd sample(%rip){1to16},%zmm3,%zmm3
	vpcmpltub %xmm30,%xmm28,%k6
	vcmpnge_uqpd %ymm1,%ymm4,%ymm9
	vpermq $0x93,%ymm16,%ymm18{%k1}{z}
	vaddps {rz-sae},%zmm1,%zmm2,%zmm3
	vgetmantpd $8,{sae},%zmm7,%zmm6
	vgatherdps 8(%rax,%zmm4),%zmm2{%k3}
	kmovq %k1,%rax
	vzeroupper
	vzeroall
	int3
	ud2
	leave
	ret
