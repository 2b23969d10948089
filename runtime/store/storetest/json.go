package storetest

import (
	"bytes"
	standard "encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"
	"pgregory.net/rapid"
)

// SameJSON checks that go-json, which writes our rows and bodies, does with any value of these types what encoding/json does.
func SameJSON(t *testing.T, samples ...any) {
	for _, sample := range samples {
		kind := reflect.TypeOf(sample)
		t.Run(kind.String(), rapid.MakeCheck(func(t *rapid.T) {
			value := reflect.New(kind)
			fill(t, value.Elem(), 0)
			sameEncoding(t, value.Elem().Interface()) // a marshaler with a pointer receiver is then not found
			if data := sameEncoding(t, value.Interface()); data != nil {
				sameDecoding(t, data, kind)
			}
		}))
	}
}

func sameEncoding(t *rapid.T, value any) []byte {
	want, wantErr := standard.Marshal(value)
	got, err := json.Marshal(value)
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("encoded as\n%s (%v), want\n%s (%v)", got, err, want, wantErr)
	}
	return want
}

func sameDecoding(t *rapid.T, data []byte, kind reflect.Type) {
	got, want, row := reflect.New(kind).Interface(), reflect.New(kind).Interface(), bytes.Clone(data)
	wantErr, err := standard.Unmarshal(data, want), json.Unmarshal(row, got)
	if !bytes.Equal(row, data) {
		t.Fatalf("decoding changed the row %s", data)
	}
	clear(row) // and nothing may point into it
	if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
		t.Fatalf("%s was decoded as\n%+v (%v), want\n%+v (%v)", data, got, err, want, wantErr)
	}
}

var (
	awkward = rapid.SampledFrom([]string{
		"audio/ogg", "a plain run of some length", `"`, `\`, `\u`, "/", "<&>", "\x00", "\b\f\n\r\t", "\x1f\x7f", "é", "😀", "\u2028\u2029", "\ufffd",
		"\xff", "\xc3", "\xe2\x80", "\xed\xa0\x80", "\xc0\x80", "\xf4\x90\x80\x80",
	})
	texts = rapid.Map(rapid.SliceOfN(rapid.OneOf(awkward, rapid.StringN(0, 4, -1)), 0, 4), func(parts []string) string { return strings.Join(parts, "") })

	edges  = rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1e-7, 1e-6, 1e20, 1e21, 1 << 53, math.MaxFloat64, math.SmallestNonzeroFloat64})
	floats = rapid.OneOf(rapid.Float64(), edges, rapid.Float64Range(-180, 180))
	zones  = rapid.SampledFrom([]*time.Location{time.UTC, time.FixedZone("", -3*3600), time.FixedZone("", 5*3600+45*60)})

	// plainKinds is what an interface holds.
	plainKinds = rapid.SampledFrom([]any{false, 0, 0.0, "", []any{}, map[string]any{}, []string{}, time.Time{}})
)

const deepest = 7

// fill leaves many parts zero, since those are what omitempty and omitzero are about.
func fill(t *rapid.T, v reflect.Value, depth int) {
	if depth > deepest || depth > 0 && rapid.IntRange(0, 3).Draw(t, "zero") == 2 {
		return
	}
	filled := func(kind reflect.Type) reflect.Value {
		made := reflect.New(kind).Elem()
		fill(t, made, depth+1)
		return made
	}
	switch kind := v.Type(); {
	case kind == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(rapid.Int64Range(0, 1<<37).Draw(t, "second"), rapid.Int64Range(0, 1e9).Draw(t, "nanosecond")).In(zones.Draw(t, "zone"))))
	case kind == reflect.TypeFor[standard.RawMessage]():
		data, _ := standard.MarshalIndent(filled(reflect.TypeFor[any]()).Interface(), "", " ")
		v.SetBytes(data)
	case v.Kind() == reflect.Struct:
		for field, member := range v.Fields() {
			if field.IsExported() || field.Anonymous && member.Kind() == reflect.Struct {
				fill(t, member, depth+1)
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(filled(kind.Elem()).Addr())
	case v.Kind() == reflect.Interface && kind.NumMethod() == 0:
		v.Set(filled(reflect.TypeOf(plainKinds.Draw(t, "kind"))))
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(kind))
		for range rapid.IntRange(0, 3).Draw(t, "keys") {
			v.SetMapIndex(filled(kind.Key()), filled(kind.Elem()))
		}
	case v.Kind() == reflect.Slice:
		size := rapid.IntRange(0, 3).Draw(t, "items")
		v.Set(reflect.MakeSlice(kind, size, size))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), depth+1)
		}
	case v.Kind() == reflect.String:
		v.SetString(texts.Draw(t, "text"))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(rapid.Int64().Draw(t, "int"))
	case v.CanUint():
		v.SetUint(rapid.Uint64().Draw(t, "uint"))
	case v.CanFloat():
		v.SetFloat(floats.Draw(t, "float"))
	}
}
