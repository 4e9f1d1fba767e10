package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A mutant is one fault, as text to put around a piece of a file.
type mutant struct {
	name   string // file:line:column:operator
	change string // in words
	file   string

	start, end    int    // the offsets of the piece
	before, after string // before has a %d for the mutant's number
	comparison    int    // the offset of an operator that becomes a comma, or 0
}

func (m mutant) String() string { return m.name + "\t" + m.change }

// findMutants gives every mutant of the code under root, in a fixed order. It leaves
// out package jitter, which only tests use.
func findMutants(root string) (all []mutant, err error) {
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") ||
			filepath.Base(filepath.Dir(path)) == "jitter" {
			return err
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		f := finder{path: path, source: source, positions: token.NewFileSet()}
		tree, err := parser.ParseFile(f.positions, path, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(tree, f.visit)
		all = append(all, f.found...)
		return nil
	})
	return all, err
}

// A finder collects the mutants of one file. It finds an outer piece before those within it.
type finder struct {
	path      string
	source    []byte
	positions *token.FileSet
	found     []mutant
}

var boundaries = map[token.Token]struct{ function, moved string }{
	token.LSS: {"Less", "<="},
	token.LEQ: {"AtMost", "<"},
	token.GTR: {"Greater", ">="},
	token.GEQ: {"AtLeast", ">"},
}

func (f *finder) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.GenDecl:
		return n.Tok != token.CONST
	case *ast.IfStmt:
		f.condition(n.Cond)
	case *ast.ForStmt:
		if n.Cond != nil {
			f.condition(n.Cond)
		}
	case *ast.SwitchStmt:
		if n.Tag == nil {
			for _, clause := range n.Body.List {
				for _, cond := range clause.(*ast.CaseClause).List {
					f.condition(cond)
				}
			}
		}
	case *ast.BinaryExpr:
		f.binary(n)
	case *ast.BlockStmt:
		f.statements(n.List)
	case *ast.CaseClause:
		f.statements(n.Body)
	case *ast.CommClause:
		f.statements(n.Body)
	}
	return true
}

// condition, like the cut of an operand, keeps the side effects and replaces the value.
func (f *finder) condition(cond ast.Expr) {
	f.add(cond, cond.Pos(), "negate", "negate", "mutation.Negate(%d, ", ")")
	f.add(cond, cond.Pos(), "true", "make true", "mutation.Force(%d, true, ", ")")
	f.add(cond, cond.Pos(), "false", "make false", "mutation.Force(%d, false, ", ")")
}

func (f *finder) binary(e *ast.BinaryExpr) {
	if e.Op == token.LAND || e.Op == token.LOR {
		neutral := fmt.Sprintf("mutation.Force(%%d, %t, ", e.Op == token.LAND)
		f.add(e.X, e.OpPos, "left", "cut from "+e.Op.String(), neutral, ")")
		f.add(e.Y, e.OpPos, "right", "cut from "+e.Op.String(), neutral, ")")
	} else if b, ok := boundaries[e.Op]; ok {
		f.add(e, e.OpPos, "boundary", "use "+b.moved+" in", "mutation."+b.function+"(%d, ", ")")
		f.found[len(f.found)-1].comparison = f.offset(e.OpPos)
	}
}

func (f *finder) statements(list []ast.Stmt) {
	for _, s := range list {
		if deletable(s) {
			f.add(s, s.Pos(), "delete", "delete", "if mutation.Keep(%d) { ", " }")
		}
	}
}

// deletable reports whether the code is sure to compile without s. It may need a
// declaration, or a panic in the place of a return.
func deletable(s ast.Stmt) bool {
	switch s := s.(type) {
	case *ast.AssignStmt:
		return s.Tok != token.DEFINE
	case *ast.ExprStmt:
		if call, ok := s.X.(*ast.CallExpr); ok {
			name, ok := call.Fun.(*ast.Ident)
			return !ok || name.Name != "panic"
		}
		return true
	case *ast.IncDecStmt, *ast.SendStmt, *ast.DeferStmt, *ast.GoStmt:
		return true
	}
	return false
}

func (f *finder) add(piece ast.Node, at token.Pos, operator, verb, before, after string) {
	start, end := f.offset(piece.Pos()), f.offset(piece.End())
	firstLine, _, _ := strings.Cut(string(f.source[start:end]), "\n")
	f.found = append(f.found, mutant{
		name:   fmt.Sprintf("%s:%s", f.positions.Position(at), operator),
		change: verb + ": " + firstLine,
		file:   f.path,
		start:  start, end: end,
		before: before, after: after,
	})
}

func (f *finder) offset(pos token.Pos) int { return f.positions.Position(pos).Offset }
