//go:build !js

package symbolize_test

import (
	"context"
	"fmt"
	"log"

	"github.com/symdrop/symdrop/symbolize"
)

func ExampleSession_AddStore() {
	ctx := context.Background()
	session := symbolize.NewSession(symbolize.Options{})
	defer session.Close()
	if err := session.AddStore(ctx, "../testdata/example/files", symbolize.StoreOptions{NoIndex: true}); err != nil {
		log.Print(err)
	}
	if err := session.AddPath(ctx, "../testdata/example/files/perf.data"); err != nil {
		log.Print(err)
	}
	profile, err := session.Profile(ctx, symbolize.ProfileOptions{})
	if err != nil {
		log.Print(err)
		return
	}
	for module := range profile.Modules() {
		if module.Path == "/opt/logmill/bin/logmill" {
			fmt.Println(module.Files, session.Recordings())
		}
	}
	// Output: [files/logmill.debug files/logmill] [perf.data]
}
