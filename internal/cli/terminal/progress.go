package terminal

import (
	"io"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// Work shorter than this draws nothing.
const drawAfter = 500 * time.Millisecond

// A Progress is a bar that is wiped when its work ends. A nil one draws nothing.
type Progress struct {
	container *mpb.Progress
	bar       *mpb.Bar
}

// NewProgress starts a bar on w, or returns nil if w is not a terminal. It
// shows the time spent until [Progress.Set] gives it an amount, of bytes if
// unit is empty.
func NewProgress(w io.Writer, label, unit string) *Progress {
	if !Is(w) {
		return nil
	}
	visible := make(chan any)
	time.AfterFunc(drawAfter, func() { close(visible) })
	container := mpb.New(mpb.WithOutput(w), mpb.WithWidth(40), mpb.WithRenderDelay(visible))

	amount := decor.CurrentKibiByte("% .1f ")
	if unit != "" {
		amount = decor.CurrentNoUnit("%d " + unit + " ")
	}
	bar, spinner := mpb.BarStyle().Build(), mpb.SpinnerStyle().PositionLeft().Build()
	fill := mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
		if s.Total > 0 {
			return bar.Fill(w, s)
		}
		return spinner.Fill(w, s)
	})
	amountIfAny := decor.Any(func(s decor.Statistics) string {
		if s.Current == 0 {
			return ""
		}
		text, _ := amount.Decor(s)
		return text
	})
	added, err := container.Add(0, fill, mpb.PrependDecorators(decor.Name(label+" "), amountIfAny, decor.Elapsed(decor.ET_STYLE_MMSS)))
	if err != nil {
		return nil
	}
	return &Progress{container, added}
}

// Set says how much is done, out of a total that is 0 if unknown.
func (p *Progress) Set(done, total int64) {
	if p != nil {
		p.bar.SetTotal(total, false)
		p.bar.SetCurrent(done)
	}
}

// Above returns where to print a line while the bar is up, which is w if there is no bar.
func (p *Progress) Above(w io.Writer) io.Writer {
	if p == nil {
		return w
	}
	return p.container
}

// Stop wipes the bar. It may be called more than once.
func (p *Progress) Stop() {
	if p != nil {
		p.bar.Abort(true)
		p.container.Wait()
	}
}
