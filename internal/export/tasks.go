package export

import "github.com/symdrop/symdrop/internal/model"

// withChosenTasks narrows a kernel dump to its processors, or to its tasks if the job asks for them.
// A report keeps both for the page, and text counts the tasks that it does not print.
func withChosenTasks(job Job, format string) Job {
	if !job.Profile.HasTasks() {
		return job
	}
	if event := job.Query.Event; event == model.ProcessorsEvent || event == model.TasksEvent {
		job.Query.Event = ""
	}
	if format != "html" && format != "text" {
		job.Profile = job.Profile.TasksOrProcessors(job.Tasks)
	}
	return job
}
