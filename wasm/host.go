//go:build js

package main

import "unsafe"

// The functions of web/src/worker/host.ts. Bytes cross here and not through syscall/js, which would keep every
// buffer alive until Go's next collection. Offsets are float64 because a 64-bit integer would arrive as a BigInt.
// A function that takes a ticket answers later, through wake.

//go:wasmimport symdrop reply
func hostReply(call uint32, json unsafe.Pointer, length uint32)

//go:wasmimport symdrop fail
func hostFail(call uint32, message string, cancelled bool)

//go:wasmimport symdrop attach
func hostAttach(call uint32, name, kind string, elements unsafe.Pointer, count uint32)

//go:wasmimport symdrop output
func hostOutput(call uint32, data unsafe.Pointer, length uint32)

//go:wasmimport symdrop announce
func hostAnnounce(name string, json unsafe.Pointer, length uint32)

//go:wasmimport symdrop yield
func hostYield(ticket uint32)

// hostCanRead is false where only streams can be read.
//
//go:wasmimport symdrop canRead
func hostCanRead() bool

//go:wasmimport symdrop fileRead
func hostFileRead(file uint32, offset float64, into unsafe.Pointer, length uint32) bool

// hostStreamOpen gives the range as it is if inflatedSize is 0.
//
//go:wasmimport symdrop streamOpen
func hostStreamOpen(file uint32, offset, length, inflatedSize float64) uint32

// hostStreamRead returns 0 if nothing has arrived yet, and -1 if the file cannot be read.
//
//go:wasmimport symdrop streamRead
func hostStreamRead(stream uint32, into unsafe.Pointer, length uint32) int32

//go:wasmimport symdrop streamWait
func hostStreamWait(stream, ticket uint32)

//go:wasmimport symdrop streamClose
func hostStreamClose(stream uint32)

//go:wasmimport symdrop scratchCreate
func hostScratchCreate() uint32

//go:wasmimport symdrop scratchWrite
func hostScratchWrite(file uint32, data unsafe.Pointer, length uint32) bool

//go:wasmimport symdrop scratchRead
func hostScratchRead(file uint32, offset float64, into unsafe.Pointer, length uint32)

//go:wasmimport symdrop scratchClose
func hostScratchClose(file uint32)

//go:wasmimport symdrop scratchSize
func hostScratchSize(file uint32) float64

//go:wasmimport symdrop cores
func hostCores() uint32

// hostDelegate answers with a scratch file that holds the job's result, or with 0.
//
//go:wasmimport symdrop delegate
func hostDelegate(order string, files unsafe.Pointer, count uint32, input unsafe.Pointer, length, ticket uint32)

func pointer[T any](p []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(p)) }
