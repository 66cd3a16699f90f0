package perfdata

import (
	"context"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/read"
	"github.com/symdrop/symdrop/internal/symbols/jit"
	"github.com/symdrop/symdrop/internal/unwind"
)

// jitWriter returns the id under which a process writes its jitdump, if the path is that of one.
// A runtime maps the file so that perf records its name, which has the process's id in its own namespace.
func jitWriter(path string) (pid int32, ok bool) {
	name, hasPrefix := strings.CutPrefix(model.Module{Path: path}.Name(), "jit-")
	digits, hasSuffix := strings.CutSuffix(name, ".dump")
	if !hasPrefix || !hasSuffix {
		return 0, false
	}
	number, err := strconv.ParseInt(digits, 10, 32)
	return int32(number), err == nil
}

// firstPiece and above are the ids under which the walker sees pieces of JIT code, each as a mapping of its own.
const firstPiece model.MappingID = 1 << 31

// jitCode finds the JIT code that has unwind records.
type jitCode struct {
	byWriter map[int32][]*jit.Table // nil until a process with a jitdump is unwound
	ids      map[jitPiece]model.MappingID
	pieces   []jitPiece

	// The walk in progress.
	dumps []*jit.Table
	arch  *unwind.Arch
	time  uint64
	timed bool // the recording is on the jitdumps' clock
}

type jitPiece struct {
	arch       *unwind.Arch
	start, end uint64
	frames     string
}

func (j *jitCode) dumpsOf(ctx context.Context, files read.Files, writer int32) []*jit.Table {
	if j.byWriter == nil {
		j.byWriter, j.ids = map[int32][]*jit.Table{}, map[jitPiece]model.MappingID{}
		for _, table := range files.JITDumps(ctx) {
			j.byWriter[table.PID] = append(j.byWriter[table.PID], table)
		}
	}
	return j.byWriter[writer]
}

// pieceAt returns the id of the code at an address, or 0. Containers' jitdumps may share a process id, and must then agree.
func (j *jitCode) pieceAt(address uint64) model.MappingID {
	var found jitPiece
	for _, table := range j.dumps {
		var code int
		var ok bool
		if j.timed && table.Timed {
			code, ok = table.At(address, j.time)
		} else {
			code, ok = table.Only(address)
		}
		if !ok {
			continue
		}
		piece := jitPiece{arch: j.arch}
		if piece.start, piece.end, piece.frames = table.Frames(code); found.arch != nil && piece != found {
			return 0
		}
		found = piece
	}
	if found.frames == "" {
		return 0
	}
	if j.ids[found] == 0 {
		j.ids[found], j.pieces = firstPiece+model.MappingID(len(j.pieces)), append(j.pieces, found)
	}
	return j.ids[found]
}

func (j *jitCode) code(id model.MappingID) unwind.Code {
	piece := j.pieces[id-firstPiece]
	return unwind.GeneratedCode(piece.arch, piece.start, piece.end, []byte(piece.frames))
}
