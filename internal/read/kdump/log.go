package kdump

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/base/task"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read/trace"
)

// maxRecords is what the largest log buffer that a kernel can be built with holds. Of a larger one, the newest are kept.
const maxRecords = 1 << 20

// A record is one call of printk.
type record struct {
	time uint64 // nanoseconds since boot
	text []byte
}

// log returns the kernel's log as dmesg would print it.
func (k *kernel) log() []string {
	records := k.ringRecords()
	if k.info.symbol("prb") == 0 {
		records = k.bufferRecords()
	}
	var lines []string
	for _, r := range records {
		for line := range strings.SplitSeq(strings.ToValidUTF8(string(r.text), "\uFFFD"), "\n") {
			if !k.allowance.Spend(32) {
				return lines
			}
			lines = append(lines, fmt.Sprintf("[%5d.%06d] %s", r.time/1e9, r.time%1e9/1e3, line))
		}
	}
	return lines
}

// ringRecords reads the log of Linux 5.10 and later: a ring of descriptors, each of which points into a ring of text.
func (k *kernel) ringRecords() []record {
	const (
		idBits               = 62 // the state is above them
		committed, finalized = 1, 2
		blockHeader          = 8
	)
	buffer, ok1 := k.infoLayout("printk_ringbuffer", "desc_ring", "text_data_ring")
	ring, ok2 := k.infoLayout("prb_desc_ring", "count_bits", "descs", "infos", "head_id", "tail_id")
	descriptor, ok3 := k.infoLayout("prb_desc", "state_var", "text_blk_lpos")
	block, ok4 := k.infoLayout("prb_data_blk_lpos", "begin", "next")
	about, ok5 := k.infoLayout("printk_info", "ts_nsec", "text_len")
	data, ok6 := k.infoLayout("prb_data_ring", "size_bits", "data")
	address := k.number(k.info.symbol("prb"), 8)
	if !ok1 || !ok2 || !ok3 || !ok4 || !ok5 || !ok6 || address == 0 {
		return nil
	}
	ringAt, dataAt := address+buffer.offsets["desc_ring"], address+buffer.offsets["text_data_ring"]
	count, size := uint64(1)<<(ring.read(ringAt, 4, "count_bits")%32), uint64(1)<<(data.read(dataAt, 4, "size_bits")%32)
	descriptors, abouts, text := ring.read(ringAt, 8, "descs"), ring.read(ringAt, 8, "infos"), data.read(dataAt, 8, "data")
	head, tail := ring.read(ringAt, 8, "head_id"), ring.read(ringAt, 8, "tail_id")

	var records []record
	for age := range min((head-tail)%(1<<idBits)+1, count, maxRecords) {
		if !k.allowance.Spend(32) || age%1024 == 0 && task.Check(k.ctx) != nil {
			break
		}
		id := (head - age) % (1 << idBits)
		at, aboutAt := descriptors+id%count*descriptor.size, abouts+id%count*about.size
		if state := descriptor.read(at, 8, "state_var"); state != committed<<idBits|id && state != finalized<<idBits|id {
			continue
		}
		at += descriptor.offsets["text_blk_lpos"]
		begin, next := block.read(at, 8, "begin"), block.read(at, 8, "next")
		if begin&1 != 0 { // the record has no text
			continue
		}
		start, end := begin%size, (next-1)%size+1
		if start >= end { // a block that would not fit at the ring's end is stored at its start
			start = 0
		}
		length := min(about.read(aboutAt, 2, "text_len"), max(end-start, blockHeader)-blockHeader)
		if message := k.bytes(text+start+blockHeader, length); message != nil {
			records = append(records, record{about.read(aboutAt, 8, "ts_nsec"), message})
		}
	}
	slices.Reverse(records)
	return records
}

// bufferRecords reads the log of Linux 3.5 to 5.9: records end to end, with an empty one where they wrap around.
func (k *kernel) bufferRecords() []record {
	header, ok := k.infoLayout("printk_log", "ts_nsec", "len", "text_len")
	if !ok {
		if header, ok = k.infoLayout("log", "ts_nsec", "len", "text_len"); !ok {
			return nil
		}
	}
	buffer := k.number(k.info.symbol("log_buf"), 8)
	index, end := k.number(k.info.symbol("log_first_idx"), 4), k.number(k.info.symbol("log_next_idx"), 4)
	var records []record
	for wrapped := false; index != end && k.allowance.Spend(32); {
		if len(records)%1024 == 0 && task.Check(k.ctx) != nil {
			break
		}
		at := buffer + index
		length := header.read(at, 2, "len")
		if length == 0 && !wrapped {
			index, wrapped = 0, true
			continue
		}
		if length == 0 || length < header.size {
			break
		}
		text := k.bytes(at+header.size, min(header.read(at, 2, "text_len"), length-header.size))
		records = append(records, record{header.read(at, 8, "ts_nsec"), text})
		index += length
	}
	return records[max(len(records)-maxRecords, 0):]
}

// addLogFrames adds the frames that the log mentions. The log knows modules only by name, so they are tied to the dump's.
func addLogFrames(ctx context.Context, b *model.Builder) error {
	log := model.NewBuilder(b.Format, b.Kind)
	log.Text = b.Text
	if err := trace.ScanKernelLog(ctx, log); err != nil {
		return err
	}
	loaded := map[string]model.Mapping{}
	for id, module := range b.Modules {
		loaded[module.Path] = model.Mapping{Module: model.ModuleID(id)}
	}
	for _, mapping := range b.Mappings {
		loaded[b.Modules[mapping.Module].Path] = mapping
	}
	for _, location := range log.Locations {
		if location.Mapping != 0 {
			printed := log.Mappings[location.Mapping]
			module := log.Modules[printed.Module]
			mapping, ok := loaded[module.Path]
			if !ok || module.BuildID != "" && module.BuildID != b.Modules[mapping.Module].BuildID { // it has been unloaded since
				mapping = model.Mapping{Start: printed.Start, Module: b.AddModule(module)}
			}
			location.Mapping = b.AddMapping(mapping)
		}
		b.AddGiven(location, log.Givens[location.Given])
	}
	b.Facts.Crash = cmp.Or(b.Facts.Crash, log.Facts.Crash)
	return nil
}
