//go:build js

package main

import (
	"context"
	"errors"

	"github.com/symdrop/symdrop/internal/base/source"
	"github.com/symdrop/symdrop/internal/serve"
)

// pool is the other workers, as a serve.Pool.
type pool struct{}

func (pool) Cores() int { return int(hostCores()) }

func (pool) SharesFiles() bool { return hostCanRead() }

func (pool) Run(ctx context.Context, job serve.Job) (source.ScratchFile, error) {
	answer := askHost(func(ticket uint32) {
		hostDelegate(job.Order, pointer(job.Files), uint32(len(job.Files)), pointer(job.Input), uint32(len(job.Input)), ticket)
	})
	select {
	case <-ctx.Done():
		go func() { hostScratchClose(uint32(<-answer)) }()
		return nil, ctx.Err()
	case id := <-answer:
		if id == 0 {
			return nil, errors.New("another worker's job failed")
		}
		return adopt(uint32(id)), nil
	}
}

// adopt returns a scratch file that the host has filled.
func adopt(id uint32) *scratchFile { return &scratchFile{id, int64(hostScratchSize(id))} }
