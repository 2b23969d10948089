package flows

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/zapflow/zapflow/sdk"
)

// Rate is so many in a length of time.
type Rate struct {
	Count int
	Per   time.Duration
}

var rateUnits = map[string]string{
	"s": "1s", "sec": "1s", "second": "1s", "m": "1m", "min": "1m", "minute": "1m", "h": "1h", "hour": "1h", "d": "1d", "day": "1d",
}

// ParseRate reads a rate such as 20/m, 500/d or 1/10s.
func ParseRate(text string) (Rate, error) {
	number, period, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "/")
	if unit, named := rateUnits[period]; named {
		period = unit
	}
	count, _ := strconv.ParseInt(number, 10, 32)
	per, _ := sdk.ParseDuration(period)
	if count <= 0 || per <= 0 {
		return Rate{}, fmt.Errorf("%.40q is not a rate; write one such as 20/m, 500/d or 1/10s, or off on its own", text)
	}
	return Rate{int(count), per}, nil
}

func isOff(text string) bool {
	return strings.EqualFold(text, "off") || strings.EqualFold(text, "false")
}
