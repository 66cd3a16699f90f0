package identify

import "github.com/symdrop/symdrop/internal/report"

var reportFormats = []*Format{
	{Name: "symdrop report", Kind: Recording, Detect: report.Detect, Load: report.Load},
	{Name: "saved symdrop report", Kind: Recording, Scan: report.IsPage, Load: report.LoadPage},
}
