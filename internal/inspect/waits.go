package inspect

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// The operations of futex(2) in which a thread waits for a mutex, and the parts of a word that holds its owner.
const (
	futexWait       = 0
	futexLockPI     = 6
	futexWaitBitset = 9
	futexLockPI2    = 13
	futexOperation  = 0x7f
	futexOwner      = 0x3fffffff
)

// glibcMutex is the start of a pthread_mutex_t.
type glibcMutex struct {
	Lock, Count uint32
	Owner       int32
	Users, Kind uint32
}

// The flags of a mutex's kind that put its owner in the lock word, and all that glibc has.
const (
	mutexRobustOrPI = 16 | 32
	mutexKinds      = 0x3ff
)

// futexCall returns the first arguments of the futex call that a thread is in. The kernel leaves them in their
// registers, so that it can restart the call.
func (p *program) futexCall(sample int) (address, operation uint64, ok bool) {
	const rsi, rdi, futexOnAMD64, futexOnARM64, svc = 4, 5, 202, 98, 0xd4000001
	thread := &p.dump.Threads[sample]
	register := func(number uint64) uint64 {
		value, _ := thread.Registers.Get(number) // a thread has all of them
		return value
	}
	if !p.isARM64() {
		return register(rdi), register(rsi) & futexOperation, wordAt(note(thread.Notes, noteStatus), statusSyscall) == futexOnAMD64
	}
	around := p.word(thread.Registers.PC() - 4) // 0 without the file
	atCall := around == 0 || uint32(around) == svc || around>>32 == svc
	return register(0), register(1) & futexOperation, register(8) == futexOnARM64 && atCall
}

// mutexWait returns the pthread mutex that a thread is blocked on, if any.
func (p *program) mutexWait(sample int) model.Wait {
	address, operation, ok := p.futexCall(sample)
	var m glibcMutex
	data := make([]byte, binary.Size(m))
	if !ok || p.read(data, address) != nil {
		return model.Wait{}
	}
	if _, err := binary.Decode(data, binary.LittleEndian, &m); err != nil || m.Kind&^mutexKinds != 0 || m.Lock == 0 {
		return model.Wait{}
	}
	isLock := operation == futexLockPI || operation == futexLockPI2
	if !isLock && operation != futexWait && operation != futexWaitBitset {
		return model.Wait{}
	}
	const contended = 2
	if m.Kind&mutexRobustOrPI != 0 && uint32(m.Owner) != m.Lock&futexOwner || m.Kind&mutexRobustOrPI == 0 && m.Lock != contended || m.Owner <= 0 {
		return model.Wait{}
	}
	// Other locks use futexes too. Where the stack does not name the function, all else must fit a mutex of glibc.
	named := p.callsAny(sample, 4, func(name string) bool { return strings.Contains(name, "pthread_mutex_") }) >= 0
	if !named && (m.Users == 0 || operation == futexWaitBitset || !p.waitsInGlibc(sample) || !p.hasThread(m.Owner)) {
		return model.Wait{}
	}
	return model.Wait{Mutex: address, Owner: m.Owner}
}

func (p *program) waitsInGlibc(sample int) bool {
	stack := p.stackOf(sample)
	if len(stack) == 0 || p.callsAny(sample, 1, func(name string) bool { return name == "syscall" }) >= 0 {
		return false
	}
	file := p.profile.Modules[p.profile.Places[stack[0]].Module].Name()
	return slices.ContainsFunc([]string{"libc.so", "libc-2", "libpthread"}, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

func (p *program) hasThread(tid int32) bool {
	if p.threads == nil {
		p.threads = map[int32]bool{}
		for i := range p.dump.Threads {
			p.threads[p.dump.Threads[i].TID] = true
		}
	}
	return p.threads[tid]
}

// callsAny returns the depth of the first exact frame, among the innermost of a stack, whose function passes a test; or -1.
func (p *program) callsAny(sample, limit int, test func(name string) bool) int {
	stack := p.stackOf(sample)
	return slices.IndexFunc(stack[:min(limit, len(stack))], func(id model.LocationID) bool {
		place := &p.profile.Places[id]
		return place.Flags&model.Inexact == 0 && slices.ContainsFunc(place.Frames, func(f model.Frame) bool { return test(p.profile.Functions[f.Function].Name) })
	})
}
