package posts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/core/connectors/file"
)

// This file examines the values in a record, so that an error can tell the user which flag to give.

// A field is one value of a record, whether or not it has a role.
type field struct{ name, value string }

// maxFields bounds the work on a very wide record.
const maxFields = 1000

// fields lists a record's values, the outer ones first.
func (r *record) fields() []field {
	if !r.isTable {
		return fieldsOf(gjson.Parse(withoutNaN(r.object)), "", 3)
	}
	list := make([]field, min(len(r.names), maxFields))
	for i, name := range r.names[:len(list)] {
		list[i].name = cmp.Or(name, strconv.Itoa(i+1))
		if r.cells != nil { // A broken row has no cells.
			list[i].value = r.cells[i]
		}
	}
	return list
}

func fieldsOf(object gjson.Result, prefix string, depth int) []field {
	var outer, inner []field
	for key, value := range object.ForEach {
		switch {
		case value.IsArray():
			outer = append(outer, field{name: prefix + key.Str})
		case !value.IsObject():
			outer = append(outer, field{prefix + key.Str, value.String()})
		case depth > 0:
			inner = append(inner, fieldsOf(value, prefix+key.Str+".", depth-1)...)
		}
	}
	outer = append(outer, inner...)
	return outer[:min(len(outer), maxFields)]
}

var (
	hasTag     = regexp.MustCompile(`(^|[^\w/&])[#＃]\pL`)
	notProse   = regexp.MustCompile(`^(true|false|https?://\S*|[\[{]+".*|#[[:xdigit:]]{6}|[^\pL]*|[\w:.+-]*\d[\w:.+-]*)$`)
	isNumber   = regexp.MustCompile(`^[-+\d.eE]+$`)
	timeWord   = regexp.MustCompile(`(?i)time|date|stamp|epoch|when|creat|post|publi|sent|(^|[_. ])(t|ts|dt|at|on|utc)$|[时時][间間刻]|日[期時付]`)
	otherTime  = regexp.MustCompile(`(?i)user|account|author|profile|birth|dob|join|regist|crawl|scrap|fetch|retriev|collect|export|updat|modif|edit|last|expir|delet|due|注册|生日|[爬抓]取|采集|更新`)
	authorWord = regexp.MustCompile(`(?i)user|author|name|handle|from|sender|owner|用户|作者|昵称`)
	idWord     = regexp.MustCompile(`(?i)id(_?str)?$|key|code|n(um(ber)?|o)$|count|views|likes|followers|phone|size|[号號]`)
	// A field whose name matches timeName and whose value matches timeValue holds times, even if Gust cannot
	// parse them.
	timeName    = regexp.MustCompile(`(^|[^a-z])(date|time)|Date|Time|DATE|[_ ](at|on)$|[时時][间間]|日期`)
	timeValue   = regexp.MustCompile(`^([345]\d{4}(\.\d+)?|/Date\(.*|.{0,30}\b(19|20)\d\d\b.{0,30})$`)
	notPostWord = regexp.MustCompile(`(?i)query|keyword|search|tag|^(error|warning)`)
	relative    = regexp.MustCompile(`(?i)^(\d+ ?(秒|分钟|小时|天)前|[今昨]天 ?\d+:|(\d+|an?) (second|minute|hour|day|week|month|year)s? ago)`)
	// rowNumber matches "column.0", since pandas can write each column as an object that is keyed by row
	// number.
	rowNumber = regexp.MustCompile(`^[^.]+\.\d+$`)
)

// hasTag reports whether a field could be a post's text with a tag.
func (f field) hasTag() bool {
	return hasTag.MatchString(f.value) && !notProse.MatchString(f.value) && !authorWord.MatchString(f.name) && !notPostWord.MatchString(f.name)
}

func (r *record) showsTag() bool { return slices.ContainsFunc(r.fields(), field.hasTag) }

// looksLikeTime reports whether a value is a time, or would be with a flag. A
// number needs a likely name or a likely value, as it may be an id.
func looksLikeTime(f field, times *dates.Reader) bool {
	when, err := times.Read(f.value)
	named := timeWord.MatchString(f.name) && !idWord.MatchString(f.name)
	switch {
	case relative.MatchString(f.value), timeName.MatchString(f.name) && timeValue.MatchString(f.value) && len(f.value) > len("2024"):
		return true
	case errors.As(err, new(dates.UnclearError)):
		// A value with three dots would be an IP address.
		return named || len(f.value) >= len("01/02/24") && strings.Count(f.value, ".") < 3
	case !isNumber.MatchString(f.value) || strings.Count(f.value, "-")+strings.Count(f.value, ".") > 1 || named:
		return err == nil
	}
	return err == nil && when.Year() >= 2005 && when.Before(time.Now()) && !idWord.MatchString(f.name) && !authorWord.MatchString(f.name)
}

// likelihood is positive if a field may have a role, and higher if that is more likely.
func (p *Parser) likelihood(f field, r role) int {
	isTime := looksLikeTime(f, &p.serverTimes)
	switch {
	case r == roleTime && isTime && !otherTime.MatchString(f.name):
		return 2
	case r == roleTime && isTime, r == roleAuthor && authorWord.MatchString(f.name), r == roleID && idWord.MatchString(f.name):
		return 1
	case r != roleText || isTime || notProse.MatchString(f.value):
		return 0
	case f.hasTag():
		return file.MaxRowSize + len(f.value)
	}
	return len(f.value)
}

// likeliest sorts fields by their likelihood for a role. If the first field may have the role, it returns the
// flag that chooses that field.
func (p *Parser) likeliest(fields []field, r role) (flag string) {
	scores := map[field]int{}
	for _, f := range fields {
		scores[f] = p.likelihood(f, r)
	}
	slices.SortStableFunc(fields, func(a, b field) int { return scores[b] - scores[a] })
	if len(fields) == 0 || scores[fields[0]] == 0 {
		return ""
	}
	return "--" + roleNames[r] + "-field " + shellQuote(fields[0].name)
}

// A missingField is the error for a record that lacks a field. Its advice is slow to compute, and every row of
// a feed may have this error, so the advice is computed only when Error is called.
type missingField struct {
	parser *Parser
	record record
	role   role
	list   string // list is the path of the record in its document.
}

func (p *Parser) missing(r role) error {
	lacking := p.record
	lacking.cells = slices.Clone(lacking.cells)
	return missingField{p, lacking, r, p.doc.list}
}

func lacksText(err error) bool {
	m, ok := errors.AsType[missingField](err)
	return ok && m.role == roleText
}

func (m missingField) Error() string {
	p, r := m.parser, &m.record
	fields := r.fields()
	// Each sort is stable, so the likely times and authors follow the likely fields of the role.
	p.likeliest(fields, roleAuthor)
	timeFlag, flag := p.likeliest(fields, roleTime), p.likeliest(fields, m.role)
	cause := "no field has a usual name for the text"
	if p.schema.named(m.role) {
		cause = fmt.Sprintf("there is no field %s, which --%s-field names", quote(p.schema.flags[m.role]), roleNames[m.role])
	}
	isPost := flag != "" && fields[0].hasTag()
	switch list := largestList(r.object); {
	case m.role == roleText && !r.isTable && list != "" && (!isPost || strings.HasSuffix(list, "*")):
		return cause + listAdvice(strings.TrimPrefix(m.list+"."+list, "."))
	case m.role == roleText && len(fields) > 1 && rowNumber.MatchString(fields[0].name):
		return cause + `; pandas wrote this file by columns: write it with to_json(orient="records")`
	case r.isNumbered() && len(fields) == 1:
		return "the file has no header and one column: read its lines as posts with --format lines"
	case r.isNumbered() && m.role == roleText:
		return "the table has no header: name its columns by number, as in " + strings.TrimSpace(cmp.Or(flag, "--text-field 1")+" "+timeFlag)
	case !p.schema.named(m.role):
		cause += "; choose one with " + cmp.Or(flag, "--text-field") + ", or read plain text with --format lines"
		if r.isTable && !p.schema.hasUsualName(r.header) {
			return cause + ". The fields are " + listFields(fields) + "; if those are a post, give --no-header"
		}
	case flag != "":
		cause += "; you may mean " + flag
	}
	return cause + ". The fields are " + listFields(fields)
}

func (p *Parser) missingList(object string) error {
	return fmt.Errorf("there is no list %s, which --posts-path names%s", quote(p.schema.postsPath), listAdvice(largestList(object)))
}

// rowFault returns the error of a row that the source refused. If a document was too long, the row holds one
// item of its largest list, and rowFault adds advice about that list.
func rowFault(row *file.Row) error {
	if !strings.Contains(row.Fault, "limit") {
		return errors.New(row.Fault)
	}
	return errors.New(row.Fault + listAdvice(largestList(row.Text)))
}

func listAdvice(list string) string {
	if list == "" {
		return ""
	}
	return fmt.Sprintf("; if the posts are the items of %s, give --posts-path %s", quote(list), shellQuote(list))
}

// largestList returns the path of a list of objects that is most of a JSON
// object, or "". An object of lists, or of objects by their ids, also counts as a list.
func largestList(object string) string {
	value, path := gjson.Parse(withoutNaN(object)), []string(nil)
	for value.IsObject() {
		var key, largest gjson.Result
		members, byID, allLists, firstKey := 0, true, true, ""
		for k, v := range value.ForEach {
			members++
			byID = byID && v.IsObject() && strings.ContainsAny(k.Str, "0123456789")
			begins := v.Get("0.@keys.0").Str // The items of similar lists begin with the same key.
			firstKey = cmp.Or(firstKey, begins)
			allLists = allLists && v.IsArray() && (begins == "" || begins == firstKey)
			if len(v.Raw) > len(largest.Raw) && v.Type == gjson.JSON && !slices.Contains([]string{"error", "errors", "includes"}, k.Str) {
				key, largest = k, v
			}
		}
		if (byID || allLists && firstKey != "") && members > 1 || strings.Contains(key.Str, ".") {
			return strings.Join(append(path, "*"), ".")
		}
		value = largest
		path = append(path, key.Str)
	}
	if !value.IsArray() || !value.Get("0").IsObject() || 3*len(value.Raw) < len(object) {
		return ""
	}
	return strings.Join(path, ".")
}

func listFields(fields []field) string {
	const most = 40
	var shown []string
	for _, f := range fields[:min(len(fields), most)] {
		shown = append(shown, quote(f.name))
	}
	if len(fields) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(fields)-most))
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}

var plainWord = regexp.MustCompile(`^[\pL\pN_.@:/+-]+$`)

// shellQuote writes a name so that it can be pasted into a command.
func shellQuote(name string) string {
	name = fmt.Sprintf("%.200s", name)
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
