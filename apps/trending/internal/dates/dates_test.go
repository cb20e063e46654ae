package dates

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

type flags struct {
	TimeFormat, TZ string
	Year           int
}

func (f flags) reader(t testing.TB) *Reader {
	r, err := New(f.TimeFormat, f.Year, f.TZ)
	if err != nil {
		t.Fatal(err)
	}
	return &r
}

// Each case is a spelling with the time in UTC, or with part of its error.
var spellings = []struct {
	options flags
	cases   map[string]string
}{
	{flags{}, map[string]string{
		"2015-08-07T09:54:46Z":                      "2015-08-07 09:54:46",
		"2015-08-07t09:54:46.771z":                  "2015-08-07 09:54:46",
		"2015-08-07T09:54:46+05:30":                 "2015-08-07 04:24:46",
		"2015-08-07 09:54:46 -0700":                 "2015-08-07 16:54:46",
		"2015-08-07 09:54:46.123456+08":             "2015-08-07 01:54:46",
		"2015-08-07 09:54-07:00":                    "2015-08-07 16:54:00",
		"2015-08-07 09:54:46 -0700 PDT":             "2015-08-07 16:54:46",
		"2015-08-07 09:54:46 UTC":                   "2015-08-07 09:54:46",
		"Fri Aug 07 09:54:46 +0800 2015":            "2015-08-07 01:54:46",
		"Fri, 7 Aug 2015 09:54:46 GMT":              "2015-08-07 09:54:46",
		"Fri Aug 07 2015 09:54:46 GMT+0200 (CEST)":  "2015-08-07 07:54:46",
		"[07/Aug/2015:09:54:46 +0000]":              "2015-08-07 09:54:46",
		"August 7th, 2015 at 12:04 AM":              "2015-08-07 00:04:00",
		"Aug 7, 2015 · 9:54 PM UTC":                 "2015-08-07 21:54:00",
		"9:54 PM - 7 Aug 2015":                      "2015-08-07 21:54:00",
		"07-Aug-15 09:54":                           "2015-08-07 09:54:00",
		"1438941286":                                "2015-08-07 09:54:46",
		"1438941286.5":                              "2015-08-07 09:54:46",
		"1.438941286E9":                             "2015-08-07 09:54:46",
		"1438941286000":                             "2015-08-07 09:54:46",
		"1438941286000000":                          "2015-08-07 09:54:46",
		"1438941286000000000":                       "2015-08-07 09:54:46",
		" 2015/8/7 9:54 ":                           "2015-08-07 09:54:00",
		"2015.08.07":                                "2015-08-07 00:00:00",
		"2015:08:07 09:54:46":                       "2015-08-07 09:54:46",
		"2015_08_07_09_54_46":                       "2015-08-07 09:54:46",
		"2015-08-07-09-54":                          "2015-08-07 09:54:00",
		"2015 08 07 09 54":                          "2015-08-07 09:54:00",
		"20150807T095446Z":                          "2015-08-07 09:54:46",
		"201508070954":                              "2015-08-07 09:54:00",
		"2015年8月7日 09:54":                           "2015-08-07 09:54:00",
		"2015年08月07日9时54分46秒":                       "2015-08-07 09:54:46",
		"2015年8月7日 星期五 下午9点54分":                     "2015-08-07 21:54:00",
		"２０１５－０８－０７　０９：５４":                          "2015-08-07 09:54:00",
		"2015-08-07 24:00":                          "2015-08-08 00:00:00",
		"25/08/2015 09:54":                          "2015-08-25 09:54:00",
		"8/25/2015 9:54 pm":                         "2015-08-25 21:54:00",
		"08.08.2015":                                "2015-08-08 00:00:00",
		"07/08/2015 09:54":                          "unclear: ambiguous",
		"15-08-07 09:54":                            "unclear: which number is the year",
		"08月07日 09:54":                              "unclear: --year",
		"2015-08-07 09:54 CST":                      "unclear: --tz",
		"":                                          "empty",
		"2015-02-29":                                "cannot read",
		"2015-13-01":                                "cannot read",
		"2015-08-07 25:00":                          "cannot read",
		"2015-08-07 09:5x":                          "cannot read",
		"2015-08-07 09:54 +9900":                    "cannot read",
		"0001-01-01T00:00:00Z":                      "cannot read",
		"2015-08":                                   "cannot read",
		"42223.41":                                  "--time-format excel",
		"1.43894E+12":                               "cannot read",
		"5分钟前":                                      "cannot read",
		"09:54":                                     "cannot read",
		"99999999999999999999999999999999999999999": "cannot read",

		`"2024-05-01T10:00:00.000Z"`:                 "2024-05-01 10:00:00",
		"2024-05-01 10:00 via web":                   "2024-05-01 10:00:00",
		"2024-05-01 10:00:05 (edited)":               "2024-05-01 10:00:05",
		"2024-05-01 10:00 +0200 - edited at 11:00":   "2024-05-01 08:00:00",
		"May 1, 2024 · Twitter for iPhone":           "2024-05-01 00:00:00",
		"10:00 PM · May 1, 2024·Twitter Web App":     "2024-05-01 22:00:00",
		"2024年05月01日 10:00 转赞人数超过100":                "2024-05-01 10:00:00",
		"2024-05-01 10:00\u00a0来自iPhone 15":          "2024-05-01 10:00:00",
		"2024-05-01 10:00来自北京":                       "2024-05-01 10:00:00",
		"2024-05-01 10:00 p.m. from home":            "2024-05-01 22:00:00",
		"2024-05-01 10:00 下午":                        "2024-05-01 22:00:00",
		"2024-05-01 9 PM":                            "2024-05-01 21:00:00",
		"01May2024 10:00":                            "2024-05-01 10:00:00",
		"2024-05-01 10:00 America/New_York":          "2024-05-01 14:00:00",
		"2024-05-01T10:00[Europe/Paris]":             "2024-05-01 08:00:00",
		"2024-05-01 10:00 (UTC+8)":                   "2024-05-01 02:00:00",
		"Wed May 01 2024 10:00:00 GMT+0800 (中国标准时间)": "2024-05-01 02:00:00",
		"2024-05-01 10:00 PDT":                       "unclear: --tz America/Los_Angeles",
		"2024-05-01 10:00 pdt":                       "unclear: --tz America/Los_Angeles",
		"2024-05-01 10:00 ET":                        "unclear: give its offset",
		"2024-05-01 10:00 Pacific Daylight Time":     "unclear: give its offset",
		"2024-05-01 10:00 北京时间":                      "2024-05-01 02:00:00",
		"2024-05-01 10:00 日本時間":                      "unclear: give its offset",
		"2024-05-01 晚间 22:11":                        "cannot read",
		"2024-05-01 3 likes":                         "cannot read",
		"2024-05-01 10:00 2023":                      "cannot read",
		"2024-05-123":                                "cannot read",
		"1 May 10 PM":                                "cannot read",
		"27/08/2015 9:54:46 p. m.":                   "2015-08-27 21:54:46",
		"2015|08|27 21:54":                           "2015-08-27 21:54:00",
		"27,08,2015 21:54":                           "2015-08-27 21:54:00",
		"2024-05-01 10:00 edit":                      "2024-05-01 10:00:00",
		"2024-05-01 10:00 来自 realme GT":              "2024-05-01 10:00:00",
		"2015-08-27 21:54:46CST":                     "unclear: --tz",
		"2015-08-27 21:54 hrs EST":                   "cannot read",
		"2015-08-27 21:54 Uhr MESZ":                  "cannot read",
		"2015-08-27 21:54 Eastern":                   "cannot read",
		"2015-08-27 21:54 Peking +0800":              "cannot read",
		"May 1 is the day":                           "cannot read",
		"2024年05月13日(月) 21:00":                       "2024-05-13 21:00:00",
		"13.05.2024 um 21:00 Uhr":                    "2024-05-13 21:00:00",
		"13/05/2024 à 21h00":                         "2024-05-13 21:00:00",
		`="2024-05-01"`:                              "2024-05-01 00:00:00",
		"b'2024-05-01 10:00:00'":                     "2024-05-01 10:00:00",
		"2020-05-11 22:11 IP属地：广东":                   "2020-05-11 22:11:00",
		"2020-05-11 22:11 OPPO R11":                  "2020-05-11 22:11:00",
		"2020-05-11 22:11 via IFTTT":                 "2020-05-11 22:11:00",
		"2020-05-11 22:11 12赞":                       "2020-05-11 22:11:00",
		"10:11 PM · May 11, 2020 · 1.2M Views":       "2020-05-11 22:11:00",
		"1.5":                                        "cannot read",
	}},
	{flags{TZ: "Asia/Shanghai", Year: 2020}, map[string]string{
		"2020-08-14 08:30":            "2020-08-14 00:30:00",
		"2020-08-14 08:30 CST":        "2020-08-14 00:30:00",
		"2020-08-14T08:30:00Z":        "2020-08-14 08:30:00",
		"02月29日 08:30":                "2020-02-29 00:30:00",
		"Aug 14 08:30:01":             "2020-08-14 00:30:01",
		"08-14 08:30":                 "2020-08-14 00:30:00",
		"5月11日 22:11 来自 微博 weibo.com": "2020-05-11 14:11:00",
		"5月11日 来自 iPhone客户端":          "2020-05-10 16:00:00",
		"5月11日 22点":                   "2020-05-11 14:00:00",
	}},
	{flags{TZ: "America/New_York"}, map[string]string{
		"2015-11-01 01:30 EST": "2015-11-01 06:30:00",
		"2015-11-01 01:30 EDT": "2015-11-01 05:30:00",
	}},
	{flags{TZ: "-07:00"}, map[string]string{
		"2024-05-01 03:00:00 PDT":                   "2024-05-01 10:00:00",
		"2024-01-01 03:00:00 PST":                   "2024-01-01 11:00:00",
		"2024-05-01 03:00:00 Pacific Daylight Time": "2024-05-01 10:00:00",
		"2024-05-01 03:00:00 JST":                   "unclear: --tz Asia/Tokyo",
	}},
	{flags{TZ: "UTC-3:30"}, map[string]string{"2015-08-07 09:00": "2015-08-07 12:30:00"}},
	{flags{TimeFormat: "day-first"}, map[string]string{"7.8.15 09:54": "2015-08-07 09:54:00", "8/25/2015": "cannot read"}},
	{flags{TimeFormat: "year-first", Year: 2024}, map[string]string{"24-5-13 10:00": "2024-05-13 10:00:00", "05-06": "2024-05-06 00:00:00", "13/05/2024": "cannot read"}},
	{flags{TimeFormat: "month-first"}, map[string]string{"8/7/2015": "2015-08-07 00:00:00", "2015-08-07": "2015-08-07 00:00:00"}},
	{flags{TimeFormat: "%d/%m %Hh%M", Year: 2016, TZ: "+01:00"}, map[string]string{"29/02 09h54": "2016-02-29 08:54:00", "2015-08-07": "does not fit"}},
	{flags{TimeFormat: "%d/%m"}, map[string]string{"07/08": "unclear: --year"}},
	{flags{TimeFormat: "02|01|2006"}, map[string]string{"07|08|2015": "2015-08-07 00:00:00"}},
	{flags{TimeFormat: "unix"}, map[string]string{"60": "1970-01-01 00:01:00", "NaN": "does not fit"}},
	{flags{TimeFormat: "excel"}, map[string]string{"42223.4125": "2015-08-07 09:54:00"}},
}

func TestTimes(t *testing.T) {
	for _, group := range spellings {
		c := group.options.reader(t)
		for value, want := range group.cases {
			got, err := c.Read(value)
			part, unclear := strings.CutPrefix(want, "unclear: ")
			if err == nil && got.UTC().Format(time.DateTime) != want || err != nil && !strings.Contains(err.Error(), part) || errors.As(err, new(UnclearError)) != unclear {
				t.Errorf("%q: got %v, %v; want %s", value, got.UTC(), err, want)
			}
		}
	}
}

func TestReadsWhatGoFormats(t *testing.T) {
	random, c := rand.New(rand.NewPCG(5, 6)), flags{}.reader(t)
	for range 2000 {
		want := time.Unix(1e9+random.Int64N(2e9), 0).In(time.FixedZone("", (random.IntN(97)-48)*900))
		for _, layout := range []string{time.RFC3339, time.RubyDate, time.RFC1123Z, "2006年1月2日 3:04:05 PM -07:00"} {
			if got, err := c.Read(want.Format(layout)); err != nil || !got.Equal(want) {
				t.Fatalf("%s: got %v, %v", want.Format(layout), got, err)
			}
		}
	}
}

func TestClockChangesRaiseADoubt(t *testing.T) {
	for _, format := range []string{"", "%Y-%m-%d %H:%M"} {
		r := flags{TZ: "Europe/Paris", TimeFormat: format}.reader(t)
		for value, want := range map[string]string{
			"2023-10-29 01:59": "23:59 ",
			"2023-10-29 02:30": "00:30 is ambiguous in Europe/Paris, where the clocks went back; it is read as the first of the two, 00:30 UTC",
			"2023-10-29 03:00": "02:00 ",
			"2023-03-26 02:30": "01:30 does not exist in Europe/Paris, where the clocks went forward; it is read as 01:30 UTC",
			"2023-03-26 03:00": "01:00 ",
		} {
			d, err := r.Read(value)
			if got := d.UTC().Format("15:04 ") + d.Doubt; got != want || err != nil {
				t.Errorf("%s with format %q: got %q, %v; want %q", value, format, got, err, want)
			}
		}
	}
}

func TestWallTimesAgreeWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, zone := range []string{"America/Santiago", "Australia/Lord_Howe", "Europe/Dublin", "Asia/Shanghai"} {
		r := flags{TZ: zone}.reader(t)
		for range 5000 {
			want := time.Unix(1e9+random.Int64N(1e9), 0).In(r.Zone)
			got, err := r.Read(want.Format(time.DateTime))
			if err != nil || !got.Equal(want) && (got.Doubt == "" || got.After(want)) {
				t.Fatalf("%v: got %v, %v", want, got, err)
			}
		}
	}
}

func TestTheCachedMinuteChangesNothing(t *testing.T) {
	options := flags{TZ: "Europe/Paris"}
	r := options.reader(t)
	for _, minute := range []string{"2015-08-07T09:54:", "Aug 7 2015 9:54:", "2023-10-29 02:30:", "2015-08-07 24:00:", "20150807T0954"} {
		for _, zone := range []string{"Z", "", ".5Z", ".7Z", ",5Z", ".xZ", " -0700", " -0800", " PM", "x"} {
			for _, second := range []string{"00", "59", "60", "31", "7x", "7", "8"} {
				value := minute + second + zone
				got, err := r.Read(value)
				if want, wantErr := options.reader(t).Read(value); (err == nil) != (wantErr == nil) || got != want {
					t.Errorf("%s: got %v, %v; want %v, %v", value, got, err, want, wantErr)
				}
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for _, value := range []string{"2015-08-07T09:54:46Z", "Fri Aug 07 09:54:46 +0800 2015", "2015年8月7日 09:54", "1438941286"} {
		b.Run(value, func(b *testing.B) {
			r := flags{}.reader(b)
			for b.Loop() {
				if _, err := r.Read(value); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzTime(f *testing.F) {
	for _, group := range spellings {
		for value := range group.cases {
			f.Add(value)
		}
	}
	f.Fuzz(func(t *testing.T, value string) {
		c := flags{Year: 2020}.reader(t)
		got, err := c.Read(value)
		if again, _ := c.Read(value); err == nil && again.Unix() != got.Unix() {
			t.Errorf("%q reads as %v, then as %v", value, got, again)
		}
		if err == nil && got.IsZero() {
			t.Errorf("%q reads as no time at all", value)
		}
		if want, wantErr := time.Parse(time.RFC3339, value); wantErr == nil && err == nil && got.Unix() != want.Unix() {
			t.Errorf("%q: got %v; want %v", value, got, want)
		}
	})
}
