package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/symdrop/symdrop/internal/view"
)

// Title returns what a thread is called: "Thread 12 · worker".
func (d *Dump) Title(sample int) string {
	t := d.Thread(sample)
	title := cmp.Or(t.Title, fmt.Sprintf("Thread %d", t.TID))
	switch {
	case t.Comm == "":
		return title
	case d.OnCPU(sample) && t.TID > 0:
		return fmt.Sprintf("%s · %s (%d)", title, t.Comm, t.TID)
	}
	return title + " · " + t.Comm
}

// Heading returns what a group is called, and what its threads are doing, if that is known.
func (d *Dump) Heading(g Group) (title, doing string) {
	first := d.Thread(g.Samples[0])
	switch {
	case first.Wait.Owner != 0:
		doing = d.Wait(g.Samples[0], len(g.Samples) > 1)
	case first.Task.State != "" && !d.OnCPU(g.Samples[0]):
		task := first.Task
		if len(g.Samples) > 1 {
			task.OffCPU = 0
		}
		doing = view.TaskState(task)
	case g.Status == Idle:
		doing = "idle"
	}
	if len(g.Samples) == 1 {
		return d.Title(g.Samples[0]), doing
	}
	title = plural(len(g.Samples), d.noun(g.Samples[0]))
	if names := d.names(g); names != "" {
		title += " · " + names
	}
	return title, doing
}

func (d *Dump) noun(sample int) string {
	switch {
	case d.OnCPU(sample):
		return "CPU"
	case d.IsKernel():
		return "task"
	}
	return "thread"
}

// names returns the first few of a group's distinct names.
func (d *Dump) names(g Group) string {
	const maxNames = 3
	var names []string
	for _, sample := range g.Samples {
		if name := d.Thread(sample).Comm; name != "" && !slices.Contains(names, name) {
			if len(names) == maxNames {
				return strings.Join(names, ", ") + ", …"
			}
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// IDs returns a group's thread ids, or its processors' numbers, with runs as ranges: "7, 12–35".
func (d *Dump) IDs(g Group) string {
	ids := make([]int32, len(g.Samples))
	for i, sample := range g.Samples {
		if ids[i] = d.Thread(sample).TID; d.OnCPU(sample) {
			ids[i] = int32(d.Profile.Samples.At(sample).CPU)
		}
	}
	slices.Sort(ids)
	var parts []string
	for first := 0; first < len(ids); first++ {
		last := first
		for last+1 < len(ids) && ids[last+1] == ids[last]+1 {
			last++
		}
		if parts = append(parts, fmt.Sprint(ids[first])); last > first+1 {
			parts[len(parts)-1], first = fmt.Sprintf("%d–%d", ids[first], ids[last]), last
		}
	}
	return strings.Join(parts, ", ")
}

// Member describes one thread of a group.
func (d *Dump) Member(sample int) (title, doing string) {
	if !d.OnCPU(sample) {
		doing = view.TaskState(d.Thread(sample).Task)
	}
	return d.Title(sample), doing
}

// Wait says for which mutex a thread waits, and who holds it.
func (d *Dump) Wait(sample int, several bool) string {
	t := d.Thread(sample)
	text := fmt.Sprintf("%s for the mutex at %#x, which ", map[bool]string{false: "waits", true: "wait"}[several], t.Wait.Mutex)
	owner, known := d.byTID[t.Wait.Owner]
	switch {
	case t.Wait.Owner == t.TID:
		return text + "it holds itself"
	case !known:
		return fmt.Sprintf("%sthread %d holds; that thread is not here, and may have exited", text, t.Wait.Owner)
	case d.Thread(owner).Comm != t.Comm:
		return fmt.Sprintf("%sthread %d (%s) holds", text, t.Wait.Owner, d.Thread(owner).Comm)
	}
	return fmt.Sprintf("%sthread %d holds", text, t.Wait.Owner)
}

// Count says how many threads and stacks there are: "27 threads in 6 groups".
func (d *Dump) Count() string {
	counts, all := map[string]int{}, 0
	for _, g := range d.Groups {
		for _, sample := range g.Samples {
			noun := d.noun(sample)
			if d.Profile.HasTasks() {
				noun = map[bool]string{true: "task", false: "idle CPU"}[d.Thread(sample).TID > 0]
			}
			counts[noun]++
			all++
		}
	}
	var parts []string
	for _, noun := range []string{"thread", "task", "CPU", "idle CPU"} {
		if counts[noun] > 0 {
			parts = append(parts, plural(counts[noun], noun))
		}
	}
	text := cmp.Or(strings.Join(parts, " and "), "Nothing")
	if all > len(d.Groups) {
		text += " in " + plural(len(d.Groups), "group")
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
