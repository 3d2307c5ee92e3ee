// The truth for structure.py, from the Java compiler:  java benchmarks/JavaCalls.java PROJECT > PROJECT.calls
// Each row is a relation (defined, extends or calls), its target, its source, and the path and line.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.file.*;
import java.util.*;
import java.util.regex.Pattern;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

public class JavaCalls extends TreePathScanner<Void, Void> {
    static Path project;
    static JavacTask task;
    static Trees trees;
    static String source;

    public static void main(String[] arguments) throws Exception {
        project = Path.of(arguments[0]).toAbsolutePath();
        var compiler = ToolProvider.getSystemJavaCompiler();
        var manager = compiler.getStandardFileManager(null, null, null);
        var paths = Files.walk(project).filter(p -> p.toString().endsWith(".java") && !p.endsWith("module-info.java"));
        var options = List.of("-proc:none", "-Xmaxerrs", "1000000", "-XDshould-stop.ifError=FLOW");
        task = (JavacTask) compiler.getTask(null, manager, d -> {}, options, null, manager.getJavaFileObjectsFromPaths(paths.toList()));
        trees = Trees.instance(task);
        var units = task.parse();
        task.analyze();
        for (var unit : units) {
            source = unit.getSourceFile().getCharContent(true).toString();
            new JavaCalls().scan(unit, null);
        }
    }

    static String symbol(Element element) {
        if (element instanceof TypeElement type) return task.getElements().getBinaryName(type).toString();
        if (!(element instanceof ExecutableElement method)) return "";
        return symbol(method.getEnclosingElement()) + "#" + method.getSimpleName() + method.asType();
    }

    long start(Tree tree) {
        return trees.getSourcePositions().getStartPosition(getCurrentPath().getCompilationUnit(), tree);
    }

    long end(Tree tree) {
        return trees.getSourcePositions().getEndPosition(getCurrentPath().getCompilationUnit(), tree);
    }

    long find(String pattern, long from) {
        var matcher = Pattern.compile(pattern).matcher(source);
        return from >= 0 && matcher.find((int) from) ? matcher.end() - 1 : -1;
    }

    void print(String relation, Element target, String from, long position) {
        var unit = getCurrentPath().getCompilationUnit();
        if (target == null || position < 0) return;
        var path = project.relativize(Path.of(unit.getSourceFile().toUri()));
        System.out.println(String.join("\t", relation, symbol(target), from, path.toString(), "" + unit.getLineMap().getLineNumber(position)));
    }

    void printCall(Tree name) {
        var path = getCurrentPath();
        while (path != null && !(path.getLeaf() instanceof MethodTree || path.getLeaf() instanceof ClassTree)) path = path.getParentPath();
        var caller = path != null && path.getLeaf() instanceof MethodTree ? symbol(trees.getElement(path)) : "";
        if (end(name) > 0) print("calls", trees.getElement(getCurrentPath()), caller, end(name) - 1);
    }

    @Override
    public Void visitClass(ClassTree tree, Void nothing) {
        if (trees.getElement(getCurrentPath()) instanceof TypeElement type) {
            var name = tree.getSimpleName().toString();
            var parent = getCurrentPath().getParentPath().getLeaf();
            long position = !name.isEmpty() ? find("(?:class|interface|enum|record)\\s+" + Pattern.quote(name), start(tree))
                : parent instanceof NewClassTree made && end(made.getIdentifier()) > 0 ? start(made.getIdentifier()) : find("\\{", start(tree));
            if (!name.isEmpty()) print("defined", type, name, position);
            for (var base : task.getTypes().directSupertypes(type.asType()))
                if (base instanceof DeclaredType declared) print("extends", declared.asElement(), symbol(type), position);
        }
        return super.visitClass(tree, nothing);
    }

    @Override
    public Void visitMethod(MethodTree tree, Void nothing) {
        if (end(tree) > 0 && tree.getReturnType() != null)
            print("defined", trees.getElement(getCurrentPath()), tree.getName().toString(), find("\\S", end(tree.getReturnType())));
        return super.visitMethod(tree, nothing);
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree tree, Void nothing) {
        printCall(tree.getMethodSelect());
        return super.visitMethodInvocation(tree, nothing);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void nothing) {
        printCall(tree);
        return super.visitMemberReference(tree, nothing);
    }

    @Override
    public Void visitNewClass(NewClassTree tree, Void nothing) {
        printCall(tree.getIdentifier());
        return super.visitNewClass(tree, nothing);
    }
}
