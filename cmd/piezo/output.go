package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/piezo/internal/pipeline/inventory"
	"example.com/piezo/internal/text/problem"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(word string) error {
	word = strings.ToLower(word)
	// Some commands call their default output "table" and others "text". Accept both everywhere.
	if synonyms := []string{"table", "text"}; slices.Contains(synonyms, word) && slices.Contains(synonyms, c.allowed[0]) {
		word = c.allowed[0]
	}
	if !slices.Contains(c.allowed, word) {
		return errors.New(problem.Suggest(word, c.allowed))
	}
	c.value = word
	return nil
}

// choiceFlag adds a flag, with completion, whose default is the first of allowed.
func choiceFlag(cmd *cobra.Command, flags *pflag.FlagSet, name, short, help string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed}
	flags.VarP(c, name, short, fmt.Sprintf("%s: %s", help, strings.Join(allowed, ", ")))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

// outputFlag adds -o. The first format is the default.
func outputFlag(cmd *cobra.Command, formats ...string) *choice {
	return choiceFlag(cmd, cmd.Flags(), "output", "o", "`format`", formats...)
}

// showProgress shows how many machines have been planned, if stderr is a terminal.
func (a *app) showProgress(ctx context.Context) (_ context.Context, stop func()) {
	file, _ := a.stderr.(*os.File)
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return ctx, func() {}
	}
	return inventory.ShowProgress(ctx, file)
}

// print writes a command's result for people.
func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, text)
	return err
}

// printJSON writes a command's result for programs.
func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}
