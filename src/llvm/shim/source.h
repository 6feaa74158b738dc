// A module that parts are taken from.
#pragma once

#include "shim.h"

#include "llvm-c/Core.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

// Cloning a compile unit would clone all that it lists, so the lists are held here meanwhile.
struct Unit {
  llvm::DICompileUnit *Node;
  llvm::DICompositeTypeArray Enums;
  llvm::DITypeArray RetainedTypes;
  llvm::DIGlobalVariableExpressionArray Globals;
  llvm::DIImportedEntityArray Imports;
  llvm::DIMacroNodeArray Macros;
  // Whether some part has taken the entries that belong to no function or variable.
  bool IsClaimed = false;
  // The `using namespace` directives among the imports, which every part needs.
  llvm::SmallVector<llvm::DIImportedEntity *> ImportedModules = {};

  void swapLists() {
    Unit Old{Node,
             Node->getEnumTypes(),
             Node->getRetainedTypes().get(),
             Node->getGlobalVariables(),
             Node->getImportedEntities(),
             Node->getMacros()};
    Node->replaceEnumTypes(Enums);
    Node->replaceRetainedTypes(RetainedTypes);
    Node->replaceGlobalVariables(Globals);
    Node->replaceImportedEntities(Imports);
    Node->replaceMacros(Macros);
    *this = Old;
  }
};

struct Source {
  llvm::Module &Whole;
  std::vector<Unit> Units;
  llvm::SmallPtrSet<llvm::DIGlobalVariable *, 16> WithStorage;
  // For each compile unit, and for each description of a variable that one lists.
  llvm::DenseMap<const llvm::MDNode *, Unit *> UnitOf =
      llvm::DenseMap<const llvm::MDNode *, Unit *>();

  llvm::SmallVector<llvm::DIGlobalVariableExpression *> withoutStorage(const Unit &U) const {
    llvm::SmallVector<llvm::DIGlobalVariableExpression *> Found;
    for (llvm::DIGlobalVariableExpression *Global : U.Globals)
      if (Global && !WithStorage.contains(Global->getVariable()))
        Found.push_back(Global);
    return Found;
  }
};
