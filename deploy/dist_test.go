package deploy

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAnArchiveHasAllThatItsPagesLinkTo(t *testing.T) {
	project := os.DirFS("..")
	read := func(name string) string {
		content, err := fs.ReadFile(project, name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	shipped := strings.Fields(regexp.MustCompile(`shipped=\((.*)\)`).FindStringSubmatch(read("deploy/dist.sh"))[1])
	pages, _ := fs.Glob(project, "docs/*.md")
	relativeLink := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, link := range relativeLink.FindAllStringSubmatch(read(page), -1) {
			target := path.Join(path.Dir(page), link[1])
			top, _, _ := strings.Cut(target, "/")
			if !slices.Contains(shipped, top) {
				t.Errorf("%s links to %s, which an archive lacks", page, target)
			}
		}
	}
}
