package serve

import (
	"context"
	"strings"

	"github.com/symdrop/symdrop/internal/export"
	"github.com/symdrop/symdrop/internal/view/page"
)

func init() {
	question("crash", page.GetCrash)
	register("threads", listThreads)
	register("frame", chooseFrame)
	register("stackText", stackText)
}

// askView answers a view's question that has arguments of its own.
func askView[Answer any](
	ctx context.Context, s *Server, r *page.Request, question func(context.Context, page.Scene) (Answer, error),
) (none Answer, _ error) {
	p, err := s.profile(ctx, r.Recording)
	if err != nil {
		return none, err
	}
	return page.Ask(ctx, &s.viewer, question, r, p, nil)
}

type threadsRequest struct {
	page.Request
	page.ThreadOptions
}

func listThreads(ctx context.Context, s *Server, r threadsRequest) (page.Threads, error) {
	return askView(ctx, s, &r.Request, func(ctx context.Context, scene page.Scene) (page.Threads, error) {
		return page.GetThreads(ctx, scene, r.ThreadOptions)
	})
}

type frameRequest struct {
	page.Request
	Frame *page.FrameID `json:"frame,omitempty"`
}

func chooseFrame(ctx context.Context, s *Server, r frameRequest) (*page.ChosenFrame, error) {
	return askView(ctx, s, &r.Request, func(ctx context.Context, scene page.Scene) (*page.ChosenFrame, error) {
		return page.GetFrame(ctx, scene, r.Frame)
	})
}

type stackRequest struct {
	page.Request
	Sample int `json:"sample"`
}

// stackText returns the entry of one thread's group, as the text format has it.
func stackText(ctx context.Context, s *Server, r stackRequest) (string, error) {
	p, err := s.profile(ctx, r.Recording)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = export.WriteStack(ctx, &text, export.Job{Profile: p, Query: r.Query}, r.Sample)
	return text.String(), err
}
