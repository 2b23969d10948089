// Package phones is the one reader of phones as people type them, with or without a country code. It is apart from
// sdk/phone, which plugins compile in, because it carries every country's numbering plan.
package phones

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"github.com/zapflow/zapflow/sdk"
	"github.com/zapflow/zapflow/sdk/phone"
)

// ErrAmbiguous refuses a phone that is valid both with a country code and without.
var ErrAmbiguous = errors.New("write the one that you mean, with its +")

// Reader reads phones for one instance. The zero Reader knows no country and no chat.
type Reader struct {
	// Home returns the instance's country setting and the digits of its own number. Either may be empty.
	Home func() (country, own string)
	// Exists reports whether there is a chat with these digits.
	Exists func(digits string) bool
}

// In returns the reader of a country, or without one, of the country that a number is in.
func In(country, own string) Reader {
	return Reader{Home: func() (string, string) { return country, own }}
}

// Chat returns the chat that a chat id or a typed phone names. It does not ask WhatsApp which form is registered.
func (r Reader) Chat(typed string) (*sdk.Chat, error) {
	if id := phone.Trim(typed); strings.Contains(id, "@") || sdk.IsBusinessScoped(id) || phone.IsBareGroup(id) {
		return phone.Chat(typed)
	}
	digits, err := r.Digits(typed)
	if err != nil {
		return nil, err
	}
	return sdk.ChatOf(digits + sdk.PhoneSuffix), nil
}

// Digits returns a typed phone in its international form.
func (r Reader) Digits(typed string) (string, error) {
	written, marked, err := phone.Written(typed)
	if err != nil {
		return "", err
	}
	international, err := phone.Parse(typed)
	if marked || international == strings.TrimSpace(typed) && r.Exists != nil && r.Exists(international) {
		return international, err
	}
	country, bracketed := r.Country(), areaInBrackets.MatchString(typed)
	if country == "" {
		if bracketed && !hasCountryCode(typed, international) {
			return "", fmt.Errorf("%.40q has no country code, and the instance has no country yet: start it with + and the code, or set country", typed)
		}
		return international, err
	}
	parsed, unreadable := phonenumbers.Parse(written, country)
	if unreadable != nil {
		return international, err
	}
	national := strings.TrimPrefix(phonenumbers.Format(parsed, phonenumbers.E164), "+")
	current := phonenumbers.IsValidNumber(parsed)
	switch {
	case national == international, !current && !Valid(national):
		return international, err
	case looksAmerican(typed, written, parsed):
		return "", twoReadings(typed, national, "1"+written)
	case bracketed && strings.HasSuffix(national, strings.TrimLeft(written, "0")), !Valid(international):
		return national, nil
	case !current, slices.Contains(phone.Forms(international), national):
		return international, nil // a national form that is no longer dialled yields to a number that is
	}
	return "", twoReadings(typed, national, international)
}

func twoReadings(typed, one, other string) error {
	return fmt.Errorf("%.40q could be +%s (%s) or +%s (%s): %w", typed, one, countryOf(one), other, countryOf(other), ErrAmbiguous)
}

var americanGroups = regexp.MustCompile(`^\D*[2-9]\d\d\D+\d{3}\D+\d{4}\D*$`)

// looksAmerican reports a number that is grouped as North America's are, and valid there, while the national reading has
// a shorter area code. In Brazil, "(212) 555-0123" would otherwise reach a stranger at (21) 2555-0123.
func looksAmerican(typed, written string, national *phonenumbers.PhoneNumber) bool {
	return americanGroups.MatchString(typed) && phonenumbers.GetLengthOfNationalDestinationCode(national) == 2 && Valid("1"+written)
}

var areaInBrackets = regexp.MustCompile(`^[^\d(（]*0?\s*[(（]\s*(\d+)\s*[)）]`)

// hasCountryCode reports a number whose brackets can only hold its country code, as in "(55) 11 99999-8888".
func hasCountryCode(typed, international string) bool {
	const longestNational = 11
	code, _ := strconv.Atoi(areaInBrackets.FindStringSubmatch(typed)[1])
	return (len(international) > longestNational || code < 10) && phonenumbers.GetSupportedCallingCodes()[code] && Valid(international)
}

// Same reports whether two typed phones are one line. What is no phone is the same as nothing. The error is
// ErrAmbiguous, and comes only where the answer may depend on the reading.
func (r Reader) Same(a, b string) (bool, error) {
	// Most pairs differ in their last digits, which every reading keeps.
	first, _, _ := phone.Written(a)
	second, _, _ := phone.Written(b)
	const tail = 6
	if len(first) < tail || !strings.HasSuffix(second, first[len(first)-tail:]) {
		return false, nil
	}
	first, errA := r.Digits(a)
	second, errB := r.Digits(b)
	if err := cmp.Or(errA, errB); errors.Is(err, ErrAmbiguous) {
		return false, err
	}
	return errA == nil && errB == nil && slices.Contains(phone.Forms(first), second), nil
}

// Country is the instance's, or else that of its own number. It is empty when it has neither.
func (r Reader) Country() string {
	if r.Home == nil {
		return ""
	}
	country, own := r.Home()
	if country == "" && own != "" {
		return countryOf(own)
	}
	return country
}

// Valid reports whether a phone in international form fits its country's numbering plan. It also takes the forms that WhatsApp keeps after a country has changed its numbers.
func Valid(digits string) bool {
	if plain := withoutParsing(digits); plain != nil && phonenumbers.IsValidNumber(plain) {
		return true
	}
	return slices.ContainsFunc(phone.Forms(digits), func(form string) bool {
		parsed, err := phonenumbers.Parse("+"+form, "")
		return err == nil && phonenumbers.IsValidNumber(parsed)
	})
}

// withoutParsing splits off the country code, or gives nil. Parsing takes several times as long as judging the result.
func withoutParsing(digits string) *phonenumbers.PhoneNumber {
	const longestCode = 3
	for size := 1; size <= longestCode && size < len(digits); size++ {
		code, _ := strconv.ParseInt(digits[:size], 10, 32)
		rest, err := strconv.ParseUint(digits[size:], 10, 64)
		if err == nil && digits[0] != '0' && digits[size] != '0' && phonenumbers.GetSupportedCallingCodes()[int(code)] {
			return &phonenumbers.PhoneNumber{CountryCode: new(int32(code)), NationalNumber: &rest}
		}
	}
	return nil
}

func countryOf(digits string) string {
	parsed, err := phonenumbers.Parse("+"+digits, "")
	if err != nil {
		return ""
	}
	return cmp.Or(phonenumbers.GetRegionCodeForNumber(parsed), phonenumbers.GetRegionCodeForCountryCode(int(parsed.GetCountryCode())))
}

// Check refuses what is neither a chat id nor a phone in any country, for when the instance is not known yet.
func Check(typed string) error {
	const fewestDigits, mostDigits = 7, 17 // with a trunk prefix and a carrier's code
	_, err := phone.Chat(typed)
	if written, marked, _ := phone.Written(typed); !marked && len(written) >= fewestDigits && len(written) <= mostDigits {
		return nil
	}
	return err
}

// CheckCountry refuses what is not a country's two capital letters.
func CheckCountry(country string) error {
	if phonenumbers.GetCountryCodeForRegion(country) == 0 {
		return fmt.Errorf("%.40q is not a country; write its two letters, such as BR, US or GB", country)
	}
	return nil
}
