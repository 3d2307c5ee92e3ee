// The truth for references.py, from the Java compiler:  java benchmarks/JavaUses.java PROJECT > PROJECT.tsv
// Overloads are one symbol, and a constructor stands for its class. Libraries that are missing only cost their own names.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.file.*;
import java.util.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

public class JavaUses extends TreePathScanner<Void, Void> {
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
            new JavaUses().scan(unit, null);
        }
    }

    static String symbol(Element element) {
        var owner = element.getEnclosingElement();
        var name = element.getSimpleName();
        if (element instanceof PackageElement whole) return whole.getQualifiedName() + "/";
        if (element.getKind() == ElementKind.CONSTRUCTOR) return symbol(owner);
        if (!(owner instanceof TypeElement || owner instanceof PackageElement) || name.isEmpty()) return "local ";
        return symbol(owner) + name + (element instanceof TypeElement ? "#" : element instanceof ExecutableElement ? "()." : ".");
    }

    void print(Element element, String role, long position) {
        var unit = getCurrentPath().getCompilationUnit();
        if (element == null || position < 0 || element instanceof TypeParameterElement) return;
        var path = project.relativize(Path.of(unit.getSourceFile().toUri()));
        System.out.println(symbol(element) + "\t" + role + "\t" + path + "\t" + unit.getLineMap().getLineNumber(position));
    }

    void printOverridden(ExecutableElement method, TypeMirror type, long position) {
        for (var base : task.getTypes().directSupertypes(type)) {
            if (!(base instanceof DeclaredType declared)) continue;
            for (var member : declared.asElement().getEnclosedElements())
                if (member.getSimpleName().equals(method.getSimpleName())) print(member, "override", position);
            printOverridden(method, base, position);
        }
    }

    @Override
    public Void scan(Tree tree, Void nothing) {
        if (tree == null || getCurrentPath() == null) return super.scan(tree, nothing);
        var unit = getCurrentPath().getCompilationUnit();
        var element = trees.getElement(new TreePath(getCurrentPath(), tree));
        long start = trees.getSourcePositions().getStartPosition(unit, tree), end = trees.getSourcePositions().getEndPosition(unit, tree);
        if (element != null && end > 0) {
            var isConstructor = element.getKind() == ElementKind.CONSTRUCTOR;
            var name = (isConstructor ? element.getEnclosingElement() : element).getSimpleName().toString();
            if (tree instanceof IdentifierTree || tree instanceof MemberSelectTree || tree instanceof MemberReferenceTree) {
                if (source.startsWith(name, (int) end - name.length())) print(element, "use", end - 1);
            } else if (tree instanceof ClassTree || tree instanceof MethodTree || tree instanceof VariableTree) {
                var word = java.util.regex.Pattern.compile("\\b" + name.replace("$", "") + "\\b").matcher(source);
                if (word.find((int) start)) {
                    print(element, "definition", word.start());
                    if (element instanceof ExecutableElement method) printOverridden(method, method.getEnclosingElement().asType(), word.start());
                }
            }
        }
        return super.scan(tree, nothing);
    }
}
