package procfs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/symdrop/symdrop/internal/finding"
)

// As in a real list, a module's symbols are not in order of address.
const wholeList = `ffffffff81000000 T _stext
ffffffff81000100 T do_exit
ffffffff81000200 T vfs_read
ffffffff81000300 T schedule
ffffffff81000400 T _etext
ffffffffc0000000 t brd_read	[brd]
ffffffffc0001000 d __this_module	[brd]
ffffffffc0100000 t xfs_read	[xfs]
ffffffffc0100200 t xfs_sync	[xfs]
ffffffffc0100100 T xfs_write	[xfs]
ffffffffc0101000 d __this_module	[xfs]
`

var wholeNames = map[uint64]string{
	0xffffffff81000110: "do_exit", 0xffffffff81000210: "vfs_read", 0xffffffff81000310: "schedule",
	0xffffffffc0000010: "brd_read", 0xffffffffc0100010: "xfs_read", 0xffffffffc0100110: "xfs_write",
}

// readDamaged fails if the text gives a wrong name, and returns how many right ones it gives.
func readDamaged(t *testing.T, text string) (named int, warnings finding.List) {
	t.Helper()
	list, err := ReadSymbols(t.Context(), strings.NewReader(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	for address, want := range wholeNames {
		if got, ok := list.At(address); ok && got.Name != want {
			t.Errorf("%s is named %s by\n%s", want, got.Name, text)
		} else if ok {
			named++
		}
	}
	return named, list.Warnings
}

func TestACutListGivesNoWrongName(t *testing.T) {
	for end := strings.Index(wholeList, "\n"); end < len(wholeList)-1; end++ {
		text := wholeList[:end]
		named, warnings := readDamaged(t, text)
		// Nothing shows a cut between two modules, nor one in the first module at the end of a line.
		lastLine := strings.TrimSpace(text)[strings.LastIndex(strings.TrimSpace(text), "\n")+1:]
		unseen := strings.HasSuffix(lastLine, "[brd]") || strings.HasSuffix(lastLine, "_etext")
		if named < len(wholeNames) && !warnings.Has(finding.ListCut) && !unseen {
			t.Errorf("no warning for a list that ends with %q", lastLine)
		}
	}
}

func TestADamagedLineGivesNoWrongName(t *testing.T) {
	lines := strings.Split(wholeList, "\n")
	for i := 1; i < len(lines)-2; i++ {
		for _, damaged := range []string{"--More--" + lines[i], lines[i][:18] + "\n" + lines[i][18:], lines[i][:22] + "\n" + lines[i][22:]} {
			_, warnings := readDamaged(t, strings.Replace(wholeList, lines[i], damaged, 1))
			if !strings.Contains(warnings.String(), "not symbols") {
				t.Errorf("got %q for %q", warnings, damaged)
			}
		}
	}
}

func TestHarmlessChangesToAList(t *testing.T) {
	for _, text := range []string{
		strings.TrimSpace(wholeList), "# cat /proc/kallsyms\n" + wholeList + "root@host:~# exit\n", strings.ReplaceAll(wholeList, "\n", "\r\n\r\n"),
	} {
		if named, warnings := readDamaged(t, text); named != len(wholeNames) || warnings != nil {
			t.Errorf("%d names and %q from %q", named, warnings, text)
		}
	}
}

func TestDamagedModuleListsAreToldOf(t *testing.T) {
	for text, line := range map[string]int{strings.Replace(modules, "vendor 16384", "vendor\n16384", 1): 2, modules[:len(modules)-9]: 4} {
		got, err := ReadModules(t.Context(), strings.NewReader(strings.ReplaceAll(text, "Loading", "Live")))
		if err != nil || len(got.Regions) != 2 || !strings.Contains(got.Warning.String(), fmt.Sprint("from line ", line)) {
			t.Errorf("got %x, %q, %v", got.Regions, got.Warning, err)
		}
	}
}
