package finding

// What is missing from the time off the processor, and from tracepoints' fields.
const (
	WaitsUnfinished Kind = "Waits that had not ended when the recording did are left out of off-cpu: {count}[[, of at least {at} ms in all]]."
	WaitsUnpaired   Kind = "Waits whose end was not recorded are left out of off-cpu: {count}, beside the {total} that it has. " +
		"Record every switch (-c 1), with -a or --switch-events."
	WaitsAcrossGaps Kind = "Waits during which records were lost are left out of off-cpu, since the thread may have run meanwhile: " +
		"{count}, beside the {total} that it has."
	WaitsWithoutStacks Kind = "Waits that have no sample, and so no stack, are left out of off-cpu: {count}[[, of {at} ms in all]]. " +
		"Record every switch, as with -e context-switches/period=1/."
	WaitsSelective Kind = "The recording is limited to some processors or by a filter. A wait in off-cpu is too long if its thread ran unrecorded meanwhile."

	TracepointsUnreadable Kind = "The formats of the tracepoints are missing or damaged, so their fields cannot be read, nor waits found from them."
	FieldsDropped         Kind = "The tracepoints' fields take more than 1 GiB, which is the limit. {count} later samples have none, and pass no filter on fields."
)
