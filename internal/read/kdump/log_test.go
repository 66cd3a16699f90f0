package kdump_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"testing"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/model/modeltest"
	"github.com/symdrop/symdrop/internal/unwind/unwindtest"
)

// log writes messages 1.5 seconds apart, in a buffer that wraps around after the first.
func (m *machine) log(messages ...string) {
	if m.version < 510 {
		m.logToBuffer(messages)
	} else {
		m.logToRing(messages)
	}
}

const logSize = 512

func padded(message string) []byte { return append([]byte(message), make([]byte, -len(message)&7)...) }

func (m *machine) logToBuffer(messages []string) {
	buffer := m.add(make([]byte, logSize))
	first := uint64(logSize - 32 - len(padded(messages[0])))
	at := first
	for i, message := range messages {
		record := append(unwindtest.Words(uint64(i)*1.5e9, uint64(len(message)<<16|(16+len(padded(message))))), padded(message)...)
		m.write(buffer+at, record)
		if at += uint64(len(record)); i == 0 {
			at = 0
		}
	}
	m.note("SYMBOL(log_buf)=%x\nSYMBOL(log_first_idx)=%x\nSYMBOL(log_next_idx)=%x", m.words(buffer), m.words(first), m.words(at))
	m.note("SIZE(printk_log)=16\nOFFSET(printk_log.ts_nsec)=0\nOFFSET(printk_log.len)=8\nOFFSET(printk_log.text_len)=10")
}

func (m *machine) logToRing(messages []string) {
	const count, firstID, finalized = 16, 1<<62 - 2, 2 << 62 // the kernel too starts its ids just short of wrapping around
	data, descriptors, infos := m.add(make([]byte, logSize)), m.add(make([]byte, 24*count)), m.add(make([]byte, 16*count))
	position, id := uint64(4*logSize-16-len(padded(messages[0]))), uint64(firstID)
	// The last record is still being written.
	for i, message := range append(slices.Clip(messages), "unfinished") {
		block := append(unwindtest.Words(id), padded(message)...)
		begin := position
		if position%logSize+uint64(len(block)) > logSize {
			position += logSize - position%logSize
		}
		m.write(data+position%logSize, block)
		position += uint64(len(block))
		state := finalized | id
		if i == len(messages) {
			state = id
		}
		m.write(descriptors+id%count*24, unwindtest.Words(state, begin, position))
		m.write(infos+id%count*16, unwindtest.Words(uint64(i)*1.5e9, uint64(len(message))))
		id = (id + 1) % (1 << 62)
	}
	m.note("SYMBOL(prb)=%x", m.words(m.words(4, descriptors, infos, (id-1)%(1<<62), firstID, 9, data)))
	for name, members := range map[string][]string{
		"prb_desc_ring": {"count_bits", "descs", "infos", "head_id", "tail_id"}, "prb_data_ring": {"size_bits", "data"},
		"prb_data_blk_lpos": {"begin", "next"}, "printk_info": {"ts_nsec", "text_len"},
	} {
		m.note("SIZE(%s)=%d", name, 8*len(members))
		for i, member := range members {
			m.note("OFFSET(%s.%s)=%d", name, member, 8*i)
		}
	}
	m.note("SIZE(prb_desc)=24\nOFFSET(prb_desc.state_var)=0\nOFFSET(prb_desc.text_blk_lpos)=8")
	m.note("SIZE(printk_ringbuffer)=56\nOFFSET(printk_ringbuffer.desc_ring)=0\nOFFSET(printk_ringbuffer.text_data_ring)=40")
}

func TestLog(t *testing.T) {
	for _, version := range []int{509, 601} {
		m := newMachine(t, build{machine: elf.EM_X86_64, version: version, levels: 4})
		m.loadModules()
		m.run(7, text+0x1100, text+0x1010)
		m.log("Booting", "BUG: kernel NULL pointer dereference, address: 0000000000000008", "Call Trace:",
			" xfs_write+0x10/0x100 [xfs]\n ? vfs_write+0x10/0x200", "Kernel panic - not syncing: Fatal exception")
		r := mustRead(t, bytes.NewReader(m.elf()), m.vmlinux())

		want := []string{
			"[    0.000000] Booting",
			"[    1.500000] BUG: kernel NULL pointer dereference, address: 0000000000000008",
			"[    3.000000] Call Trace:",
			"[    4.500000]  xfs_write+0x10/0x100 [xfs]",
			"[    4.500000]  ? vfs_write+0x10/0x200",
			"[    6.000000] Kernel panic - not syncing: Fatal exception",
		}
		if !slices.Equal(r.Text, want) || r.Facts.Crash != want[1][15:] || r.Samples.Len() != 1 {
			t.Errorf("version %d: got %q, %q and %d samples", version, r.Text, r.Facts.Crash, r.Samples.Len())
		}
		var frames []string
		for id, location := range r.Locations {
			if line := int(location.InputLine); line != 0 {
				module := r.Modules[r.Mappings[location.Mapping].Module]
				frames = append(frames, fmt.Sprintln(line, modeltest.Location(r, model.LocationID(id)), module.BuildID))
			}
		}
		if want := []string{"4 xfs_write+0x10/0x100^ " + moduleID + "\n", "5 ?vfs_write+0x10/0x200^ " + kernelID + "\n"}; !slices.Equal(frames, want) {
			t.Errorf("version %d: got frames %q, want %q", version, frames, want)
		}
	}
}
