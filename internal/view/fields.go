package view

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/symdrop/symdrop/internal/model"
)

// A condition is one comparison of a Query's Where.
type condition struct {
	field, operator, text string

	isNumber, negative bool
	number             uint64
	pattern            *regexp.Regexp // for ~
}

// The value is in quotes, or runs to the next condition.
var conditionForm = regexp.MustCompile(`^\s*(\w+)\s*(==|!=|<=|>=|=|<|>|~)\s*(?:"([^"]*)"|'([^']*)'|(.*?))\s*(?:&&|$)`)

func parseConditions(where string) (conditions []condition, err error) {
	for rest := where; strings.TrimSpace(rest) != ""; {
		parts := conditionForm.FindStringSubmatch(rest)
		if parts == nil || strings.Contains(parts[5], "||") {
			return nil, fmt.Errorf("%q is not like FIELD=VALUE; the comparisons are = != < <= > >= and ~, and && joins them", strings.TrimSpace(rest))
		}
		rest = rest[len(parts[0]):]
		c := condition{field: parts[1], operator: parts[2], text: cmp.Or(parts[3:]...)}
		digits, negative := strings.CutPrefix(strings.ToLower(c.text), "-")
		base := 10
		if hex, ok := strings.CutPrefix(digits, "0x"); ok {
			digits, base = hex, 16
		}
		if number, err := strconv.ParseUint(digits, base, 64); err == nil && (!negative || number <= 1<<63) {
			if c.isNumber, c.negative, c.number = true, negative && number != 0, number; negative {
				c.number = -number
			}
		}
		if c.operator == "~" {
			glob := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(c.text, "?")))
			if c.pattern, err = regexp.Compile("(?s)^" + glob + "$"); err != nil {
				return nil, fmt.Errorf("the pattern for %s is too long", c.field)
			}
		}
		conditions = append(conditions, c)
	}
	return conditions, nil
}

func (c *condition) holds(p model.Payload) bool {
	f := p.Tracepoint.Field(c.field)
	if f == nil {
		return false
	}
	value, ok := p.Value(f)
	order := 0
	switch number, isNumber := p.Number(f); {
	case !ok:
		return false
	case isNumber && f.Signed && int64(number) < 0 && !c.negative:
		order = -1
	case isNumber && (!f.Signed || int64(number) >= 0) && c.negative:
		order = 1
	case isNumber:
		order = cmp.Compare(number, c.number)
	default:
		if f.Type == model.ListField {
			value = string(p.AppendNumbers(nil, f, value))
		}
		if c.pattern != nil {
			return c.pattern.MatchString(value)
		}
		order = strings.Compare(value, c.text)
	}
	switch c.operator {
	case "!=":
		return order != 0
	case "<", "<=":
		return order < 0 || order == 0 && c.operator == "<="
	case ">", ">=":
		return order > 0 || order == 0 && c.operator == ">="
	}
	return order == 0
}

// fieldNames returns the fields that a query mentions.
func (q Query) fieldNames() (names []string, err error) {
	conditions, err := parseConditions(q.Where)
	for _, c := range conditions {
		names = append(names, c.field)
	}
	if q.Weight != "" {
		names = append(names, q.Weight)
	}
	return names, err
}

func hasFields(t *model.Tracepoint, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return t.Field(name) == nil })
}

// checkFields checks a query against the tracepoint of its event, which may be nil.
func (q Query) checkFields(t *model.Tracepoint) error {
	if t == nil {
		return fmt.Errorf("%s has no fields: only tracepoints do", q.Event)
	}
	var known []string
	for _, f := range t.Fields {
		known = append(known, f.Name)
	}
	names, _ := q.fieldNames() // resolve has parsed them
	for _, name := range names {
		if t.Field(name) == nil {
			return fmt.Errorf("%s has no field %q; it has %s", q.Event, name, strings.Join(known, ", "))
		}
	}
	if q.Weight != "" && t.Field(q.Weight).Type != model.NumberField {
		return fmt.Errorf("%s is not an amount, and so cannot be the weight", q.Weight)
	}
	conditions, _ := parseConditions(q.Where)
	for _, c := range conditions {
		if numeric := t.Field(c.field).IsNumeric(); numeric && (!c.isNumber || c.pattern != nil) {
			return fmt.Errorf("%s is a number, so it is compared with one, by = != < <= > or >=", c.field)
		} else if !numeric && strings.ContainsAny(c.operator, "<>") {
			return fmt.Errorf("%s is not a number, so it is compared by = != or ~", c.field)
		}
	}
	return nil
}

// filterFields lets only the sets of labels through whose fields meet the query's conditions.
func (s *Selection) filterFields(ctx context.Context) error {
	conditions, err := parseConditions(s.Query.Where)
	for id := 0; id < len(s.labels) && len(conditions) > 0 && err == nil; id++ {
		payload := s.Profile.Annotation(&model.Sample{Labels: uint32(id)}).Payload
		s.labels[id] = s.labels[id] && !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(payload) })
		err = checkEvery(ctx, id)
	}
	return err
}

// Fields returns the fields of an event, given by its exact name.
func (x *Index) Fields(event string) []model.Field {
	var t *model.Tracepoint
	if at := slices.Index(EventNames(x.Recorded().Profile), event); IsWaitEvent(event) {
		t = x.tracepointOfWaits(event)
	} else if at >= 0 {
		t = x.annotations().tracepoints[at]
	}
	if t == nil {
		return nil
	}
	return t.Fields
}

// FieldUnit returns what a field counts, where its name leaves no doubt.
func FieldUnit(event, field string) string {
	switch {
	case strings.Contains(field, "byte"):
		return "bytes"
	case strings.HasSuffix(field, "_ns"), strings.HasPrefix(event, "sched:sched_stat_") && (field == "runtime" || field == "delay"):
		return "nanoseconds"
	}
	return "count"
}

// addWeighed gives a derived profile one event's samples, each weighed by a field. A negative value is an error's code, and is left out.
func (x *Index) addWeighed(ctx context.Context, to *model.Profile, m measure) error {
	to.Events = []model.Event{{Name: m.name, Unit: FieldUnit(m.name, m.weight)}}
	var total uint64
	err := x.eachSample(ctx, func(s model.Sample) {
		if int(s.Event) != m.event || total > math.MaxInt64 {
			return
		}
		payload := x.Profile.Annotation(&s).Payload
		field := payload.Tracepoint.Field(m.weight)
		if value, ok := payload.Number(field); ok && (!field.Signed || int64(value) >= 0) {
			s.Weight, s.Event, total = int64(value), 0, total+min(value, 1<<63)
			to.Samples.Append(s)
		}
	})
	if total > math.MaxInt64 {
		return fmt.Errorf("the values of %s are too large to add up, as addresses are", m.weight)
	}
	return err
}
