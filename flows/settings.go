package flows

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"github.com/zapflow/zapflow/flows/internal/suggest"
	"github.com/zapflow/zapflow/flows/phones"
	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

const day = 24 * time.Hour

// List is a list of texts. In JSON, as in the file, one text counts as a list of one.
type List []string

// UnmarshalJSON reads a text or a list of texts.
func (l *List) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// FieldError is a mistake in one setting. Normalize returns them joined.
type FieldError struct {
	Field   string
	Item    int // which one, when the setting is a list
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

type fieldErrors []error

func (all *fieldErrors) add(field string, item int, err error) {
	if err != nil {
		*all = append(*all, &FieldError{field, item, err.Error()})
	}
}

var validName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}$`)

// CheckName refuses what cannot name an instance, a webhook, an app, a plugin or a step.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.70q is not a valid name; use up to 64 letters, digits, _ and -, starting with a letter or a digit", name)
	}
	return nil
}

func (all *fieldErrors) checkInstances(names []string) {
	for i, name := range names {
		if name != All {
			all.add("instances", i, CheckName(name))
		}
	}
}

func defaultTo(d *sdk.Duration, fallback time.Duration) { d.Duration = cmp.Or(d.Duration, fallback) }

// checkURL leaves the address out of its errors, since it may hold a password.
func checkURL(address string, schemes ...string) error {
	parsed, err := url.Parse(address)
	if err != nil || !slices.Contains(schemes, parsed.Scheme) || parsed.Hostname() == "" {
		return fmt.Errorf("expected a whole URL that starts with %s://", strings.Join(schemes, ":// or "))
	}
	return nil
}

const longestDeviceName = 50

// DefaultPace is that of a linked number.
const DefaultPace = "20/m"

// Instance is the settings of one number.
type Instance struct {
	Phone       string       `json:"phone,omitempty" doc:"Only this number may pair."`
	Country     string       `json:"country,omitempty" doc:"The country of phones that are typed without a country code, such as BR. The default is that of its own number."`
	ID          string       `json:"id,omitempty" doc:"Keeps an existing chip_id or instanceId. Without it a ULID is made once."`
	Pace        List         `json:"pace,omitempty" doc:"Limits sends to chats that have not written in 24 hours: 20/m (the default), a list such as [20/m, 500/d], or off, which is the default on the Cloud API."`
	LoopGuard   string       `json:"loop_guard,omitempty" doc:"Answered messages per chat before flows stop answering it for 10 minutes: 30/m (the default), or off."`
	ReplyWithin sdk.Duration `json:"reply_within,omitzero" doc:"A message that is older on arrival gets no reply. The default is 24h."`
	QRLoopAfter sdk.Duration `json:"qr_loop_after,omitzero" doc:"How long pairing may last before instance.qr_loop. The default is 5m."`
	SilentAfter sdk.Duration `json:"silent_after,omitzero" doc:"How long nothing may arrive before instance.silent. The default is 2h."`
	DeviceName  string       `json:"device_name,omitempty" doc:"What the phone lists this device as, from its next pairing on. The default is zapflow."`
	Cloud       *Cloud       `json:"cloud,omitempty" doc:"Puts the number on Meta's Cloud API, in place of linking it."`
	Proxy       string       `json:"proxy,omitempty" doc:"An http, https or socks5 URL to reach WhatsApp through."`
	Tenant
}

// UsualPace is the default of the instance's provider.
func (i *Instance) UsualPace() List {
	if i.Cloud != nil {
		return List{"off"}
	}
	return List{DefaultPace}
}

// Normalize checks the settings, fills in the defaults and reduces the phone to its digits.
func (i *Instance) Normalize() error {
	var all fieldErrors
	if i.Country != "" {
		i.Country = strings.ToUpper(i.Country)
		all.add("country", 0, phones.CheckCountry(i.Country))
	}
	if i.Phone != "" {
		digits, err := phone.Parse(i.Phone)
		if i.Country != "" {
			national, unread := phones.In(i.Country, "").Digits(i.Phone)
			if unread == nil || digits != i.Phone { // digits with two readings are as an earlier call left them
				digits, err = national, unread
			}
		}
		i.Phone = cmp.Or(digits, i.Phone)
		all.add("phone", 0, err)
	}
	if i.ID != "" {
		all.add("id", 0, CheckName(i.ID))
	}
	if utf8.RuneCountInString(i.DeviceName) > longestDeviceName || strings.ContainsFunc(i.DeviceName, unicode.IsControl) {
		all.add("device_name", 0, fmt.Errorf("a device's name is one line of at most %d characters", longestDeviceName))
	}
	if i.Cloud != nil {
		i.Cloud.normalize(&all)
	}
	i.normalize(&all)
	if len(i.Pace) == 0 {
		i.Pace = i.UsualPace()
	}
	for n, text := range i.Pace {
		if !isOff(text) || len(i.Pace) > 1 {
			_, err := ParseRate(text)
			all.add("pace", n, err)
		}
	}
	i.LoopGuard = cmp.Or(i.LoopGuard, "30/m")
	if !isOff(i.LoopGuard) {
		_, err := ParseRate(i.LoopGuard)
		all.add("loop_guard", 0, err)
	}
	if i.Proxy != "" {
		all.add("proxy", 0, checkURL(i.Proxy, "http", "https", "socks5"))
	}
	defaultTo(&i.ReplyWithin, day)
	defaultTo(&i.QRLoopAfter, 5*time.Minute)
	defaultTo(&i.SilentAfter, 2*time.Hour)
	return errors.Join(all...)
}

// PaceRates returns the rates of Pace, or none when it is off.
func (i *Instance) PaceRates() (rates []Rate) {
	for _, text := range i.Pace {
		if rate, err := ParseRate(text); err == nil {
			rates = append(rates, rate)
		}
	}
	return rates
}

// LoopGuardRate returns the rate of LoopGuard, whose Count is 0 when it is off.
func (i *Instance) LoopGuardRate() Rate {
	rate, _ := ParseRate(i.LoopGuard)
	return rate
}

// What an app can be allowed.
const (
	CanRead     = "read"
	CanSend     = "send"
	CanPair     = "pair"
	CanWebhooks = "webhooks"
	CanEvents   = "events"
	CanManage   = "manage"
	CanInbox    = "inbox"
)

// App is an API token with less power than the admin's.
type App struct {
	Token     string `json:"token,omitempty" doc:"What the app sends after Authorization: Bearer."`
	Instances List   `json:"instances,omitempty" doc:"The instances that it sees. The default is all."`
	Can       List   `json:"can,omitempty" doc:"Any of read, send, pair, webhooks, events, manage and inbox. The default is read."`
}

// Normalize checks the settings and fills in the defaults.
func (a *App) Normalize() error {
	var all fieldErrors
	a.Token = strings.TrimSpace(a.Token)
	if strings.ContainsFunc(a.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		all.add("token", 0, errors.New("use only ASCII letters, digits and punctuation, with no spaces"))
	}
	all.checkInstances(a.Instances)
	if len(a.Can) == 0 {
		a.Can = List{CanRead}
	}
	known := []string{CanRead, CanSend, CanPair, CanWebhooks, CanEvents, CanManage, CanInbox}
	for i, power := range a.Can {
		if !slices.Contains(known, power) {
			all.add("can", i, errors.New(suggest.Unknown("permission", power, known)))
		}
	}
	return errors.Join(all...)
}

// Covers reports whether the app sees an instance.
func (a *App) Covers(instance string) bool { return covers(a.Instances, instance) }

// Keep says how long finished work is kept.
type Keep struct {
	Events   sdk.Duration `json:"events,omitzero" doc:"Events, sent messages and finished deliveries. The default is 30d."`
	Messages sdk.Duration `json:"messages,omitzero" doc:"Conversations, as the inbox, search and llm read them. The default is that of events."`
	Runs     sdk.Duration `json:"runs,omitzero" doc:"Traces of runs. The default is 7d."`
	Media    sdk.Duration `json:"media,omitzero" doc:"Files. The default is 30d."`
}

// Normalize fills in the defaults.
func (k *Keep) Normalize() error {
	defaultTo(&k.Events, 30*day)
	defaultTo(&k.Messages, k.Events.Duration)
	defaultTo(&k.Runs, 7*day)
	defaultTo(&k.Media, 30*day)
	return nil
}

// Network limits where hosts that the operator did not write may be.
type Network struct {
	AllowPrivate List `json:"allow_private,omitempty" doc:"Private addresses and ranges, such as 10.0.0.0/8, that they may be in."`
	// Ranges is AllowPrivate, parsed.
	Ranges []netip.Prefix `json:"-"`
}

// Normalize parses the ranges.
func (n *Network) Normalize() error {
	var all fieldErrors
	n.Ranges = nil
	for i, text := range n.AllowPrivate {
		prefix, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			prefix = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			all.add("allow_private", i, fmt.Errorf("%.60q is not an address or a range; write one such as 127.0.0.1 or 10.0.0.0/8", text))
		}
		n.Ranges = append(n.Ranges, prefix.Masked())
	}
	return errors.Join(all...)
}
