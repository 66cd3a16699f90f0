package session

import (
	"context"

	"github.com/symdrop/symdrop/internal/match"
	"github.com/symdrop/symdrop/internal/model"
	"github.com/symdrop/symdrop/internal/name"
	"github.com/symdrop/symdrop/internal/symbols/object"
)

// dumpFiles implements inspect.Files. A dump's constants and globals may be in libraries that no stack passes through.
type dumpFiles struct {
	*name.Result
	matcher *match.Matcher
	library *match.Library
}

func (d dumpFiles) Find(ctx context.Context, module model.Module) func(context.Context) *object.Object {
	files := d.matcher.Files(ctx, module)
	if len(files) == 0 {
		return nil
	}
	return func(ctx context.Context) *object.Object {
		opened, err := d.library.Object(ctx, files)
		if err != nil {
			return nil // what is in it is then not in the dump
		}
		return opened.Object
	}
}
