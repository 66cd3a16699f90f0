package session

import (
	"bytes"
	"maps"
	"os"
	"testing"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/files/catalog"
	"github.com/symdrop/symdrop/internal/store"
)

// A watched store knows whether it was walked.
type watched struct {
	store.Dropped
	walked bool
}

func (w *watched) List(folder string) []store.Entry {
	w.walked = true
	return w.Dropped.List(folder)
}

func (f files) asStoreOf(t *testing.T, s *Session) *watched {
	t.Helper()
	folder := &watched{}
	for name, data := range f {
		folder.Add(name, bytes.NewReader(data))
	}
	if err := s.AddStore(t.Context(), store.New("store", folder, nil, source.Heap{})); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestAStoreGivesOnlyWhatIsNeeded(t *testing.T) {
	right, others := library(idA, "right"), files{"bin/app": library(idB, "wrong"), "old/perf.data": sampleIn("/bin/old", idB).Bytes()}
	for _, name := range []string{
		".build-id/a1/" + idA[2:] + ".debug", "srv/x/.build-id/a1/" + idA[2:] + "/elf", idA + "/executable", "cache/" + idA + "/debuginfo", "any/name",
	} {
		s := files{"perf.data": sampleIn("/bin/app", idA).Bytes()}.session(t)
		all := maps.Clone(others)
		all[name] = right
		all.asStoreOf(t, s)
		wantStacks(t, profileOf(t, s, Choices{}), "right")
		if listed := s.Files(); len(listed) != 2 || listed[1].Name != "store/"+name || len(s.Recordings()) != 1 {
			t.Errorf("got %+v", listed)
		}
	}
}

func TestAStoreIsNotWalkedForWhatLiesWhereItShould(t *testing.T) {
	example := func(name string) []byte {
		data, err := os.ReadFile("../../testdata/example/files/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	s := files{"logmill": example("logmill")}.session(t)
	id := s.Files()[0].BuildID
	files{"perf.data": sampleIn("/bin/logmill", id).Bytes()}.addTo(t, s)
	folder := files{"usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug": example("logmill.debug")}.asStoreOf(t, s)
	if m := moduleOf(t, profileOf(t, s, Choices{}), "logmill"); len(m.Files) != 2 || folder.walked {
		t.Errorf("walked %v: %+v", folder.walked, m)
	}
}

func TestAStoreServesEveryTicketButYieldsToItsOwnFiles(t *testing.T) {
	s := New(source.Heap{})
	files{"bin/app": library("", "stored"), "opt/app": library("", "elsewhere")}.asStoreOf(t, s)
	recording := bytes.NewReader(sampleIn("/bin/app", "").Bytes())
	inputs := []catalog.Input{
		{Name: "one.data", Data: recording, Ticket: 1},
		{Name: "two.data", Data: recording, Ticket: 2}, {Name: "app", Data: bytes.NewReader(library("", "own")), Ticket: 2},
	}
	if err := s.Add(t.Context(), inputs); err != nil {
		t.Fatal(err)
	}
	named := func(recording, want string) {
		t.Helper()
		p, err := s.Profile(t.Context(), recording, Choices{})
		if err != nil {
			t.Fatal(err)
		}
		wantStacks(t, p, want)
	}
	named("one.data", "stored")
	named("two.data", "own")
	s.RemoveStores()
	named("one.data", "[no-file]")
}

func TestAStoresKernelPackageNamesItsModules(t *testing.T) {
	s := files{"perf.data": kernelRecording("_text", idA, xfsBase+0x10, running+0x1210).Bytes()}.session(t)
	files{"pool/kernel.deb": kernelPackage(t)}.asStoreOf(t, s)
	wantStacks(t, profileOf(t, s, Choices{}), "xfs_read vfs_read")
}
