package stories

import (
	"fmt"
	"os"
	"strconv"
)

func tv(name string, d float64) float64 {
	if v, err := strconv.ParseFloat(os.Getenv(name), 64); err == nil {
		return v
	}
	return d
}

var (
	tCand   = tv("CAND", 5)
	tList   = tv("LIST", 12.5)
	tLead   = tv("LEAD", 8)
	tLam    = tv("LAM", 0.5)
	tS0     = tv("S0", 5)
	tAlpha  = tv("ALPHA", 0.5)
	tK      = tv("K", 20)
	tOld    = tv("OLD", 2.5)
	tAttach = tv("ATTACH", 0.35)
	tMerge  = tv("MERGE", 0.15)
	tMinV   = tv("MINV", 3)
	tA      = tv("A", 0)
	tB      = tv("B", 2)
	tC      = tv("C", 0.5)
	tD      = tv("D", 1)
	tE      = tv("E", 2)
	tF      = tv("F", 1)
	tG      = tv("G", 0)
	tH      = tv("H", 2)
	tT      = tv("T", 1)
	tSlope  = tv("SLOPE", 1)
	tLong   = tv("LONG", 0.5)
	tName   = tv("NAME", 0.2)
	tShare  = tv("SHARE", 0.05)
	tBoth   = tv("BOTH", 2)
	tCo     = tv("CO", 0)
	tCap    = tv("CAP", 10)
	tCe     = tv("CE", 3)
	tNb     = tv("NB", 1.5)
	tApart  = tv("APART", 4)
	tPure   = tv("PURE", 0.2)
	tVeto   = tv("VETO", 7)
	tLen    = tv("LEN", 1.5)
	tLp     = tv("LP", 0.5)
	tMinO   = tv("MINO", 2)
	tSig    = tv("SIG", 4)
	tSeed   = tv("SD", 8)
	tAlarm  = tv("ALARM", 11)
	tPair   = tv("PAIR", 0.0002)
	tChar   = tv("CHAR", 1)
	tSup    = tv("SUP", 0.5)
	tFar    = tv("FAR", 0.6)
	tVeto2  = tv("VETO2", 6)
	Fast    = tv("FAST", 0) > 0
	tVeto3  = tv("VETO3", 5)
	tBroad  = tv("BROAD", 0.15)
	tCapw   = tv("CAPW", 1)
	tWit    = tv("WIT", 0.3)
	tFound  = tv("FOUND", 0.05)
	tHost   = tv("HOST", 8)
	tPow    = tv("POW", 2)
	tShort  = tv("SHORT", 0.25)
	Debug   = os.Getenv("DEBUG") != ""
)

func (f *finder) dump(w string, cs []*cluster) {
	if !Debug {
		return
	}
	for _, c := range cs {
		c.weigh()
		x := ""
		for _, t := range c.terms[:min(14, len(c.terms))] {
			x += fmt.Sprintf(" %s/%d/%.0f", string(t.spelling), len(t.voices), t.surprise)
		}
		fmt.Printf("%s %d %.0f%s\n", w, f.Window.To, c.evidence, x)
	}
}
