package otlp

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// attributes are a span's or a resource's. Of a repeated key, the last counts.
type attributes map[string]*commonpb.AnyValue

func attributesOf(list []*commonpb.KeyValue) attributes {
	a := make(attributes, len(list))
	for _, pair := range list {
		a[pair.GetKey()] = pair.GetValue()
	}
	return a
}

// text returns the first of keys that holds a string that is not blank, or an integer.
func (a attributes) text(keys ...string) string {
	for _, key := range keys {
		if number, ok := a[key].GetValue().(*commonpb.AnyValue_IntValue); ok {
			return strconv.FormatInt(number.IntValue, 10)
		}
		if text := a[key].GetStringValue(); strings.TrimSpace(text) != "" {
			return text
		}
	}
	return ""
}

// content returns the first of keys that is set. Most SDKs have no structured
// attributes, so text that is a JSON object or array is taken as that.
func (a attributes) content(keys ...string) any {
	for _, key := range keys {
		if text := jsontext.Value(a[key].GetStringValue()); text.Kind() == '{' || text.Kind() == '[' {
			if tree, err := jsontree.Parse(text); err == nil {
				return jsontext.Value(tree.AppendCanonical(nil))
			}
		}
		if value := plain(a[key]); value != nil {
			return value
		}
	}
	return nil
}

// plain returns a value that has a JSON encoding, or nil.
func plain(value *commonpb.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_StringValue:
		return v.StringValue
	case *commonpb.AnyValue_BoolValue:
		return v.BoolValue
	case *commonpb.AnyValue_IntValue:
		return v.IntValue
	case *commonpb.AnyValue_DoubleValue:
		if math.IsNaN(v.DoubleValue) || math.IsInf(v.DoubleValue, 0) {
			return strconv.FormatFloat(v.DoubleValue, 'g', -1, 64)
		}
		return v.DoubleValue
	case *commonpb.AnyValue_BytesValue:
		// In base64, personal data would pass unmasked and could never be erased.
		return strings.ToValidUTF8(string(v.BytesValue), "\uFFFD")
	case *commonpb.AnyValue_ArrayValue:
		list := []any{}
		for _, item := range v.ArrayValue.GetValues() {
			list = append(list, plain(item))
		}
		return list
	case *commonpb.AnyValue_KvlistValue:
		members := object{}
		for key, member := range attributesOf(v.KvlistValue.GetValues()) {
			members[key] = plain(member)
		}
		return members
	}
	return nil
}
