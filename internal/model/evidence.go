package model

import "github.com/symdrop/symdrop/internal/finding"

// Evidence is how many of a recording's addresses were held against a module's file, and how many of those fit it.
type Evidence struct{ Fits, Checked int32 }

var unverifiedMatches = map[Match]finding.Kind{ByName: finding.MatchedByName, ByAddress: finding.MatchedByAddress, ByUser: finding.MatchedByUser}

// Unverified returns how a module was matched and on what evidence, or zero if a build-id vouches for it or it has no file.
func (m *ModuleStatus) Unverified() finding.Finding {
	if unverifiedMatches[m.Match] == "" {
		return finding.Finding{}
	}
	evidence := finding.Finding{Kind: finding.NothingChecked}
	if m.Evidence.Checked > 0 {
		evidence = finding.Finding{Kind: finding.ChecksFit, Count: int64(m.Evidence.Fits), Total: int64(m.Evidence.Checked)}
	}
	return finding.Finding{Kind: unverifiedMatches[m.Match], Parts: finding.List{evidence}}
}
