"""The words of memory files in each language that we know. To add a language, add it to LANGUAGES."""

from msgspec import Struct


class Language(Struct, frozen=True):
    name: str
    # By role, the usual headings with "|" between them. A new heading gets the first.
    headings: dict[str, str]
    # The labels of the Status lines that come from git.
    branch: str
    uncommitted: str
    colon: str = ": "
    # How a line in this language is told: a pattern for its script, or else its most common words.
    script: str = ""
    common_words: str = ""
    months: str = ""  # as they stand in a date

    def names(self, role: str) -> list[str]:
        return self.headings[role].split("|")


ENGLISH = Language(
    name="English",
    headings={
        "rules": "Rules|Preferences|Conventions|Working Agreements|Ground Rules|House Rules|Standing Instructions",
        "features": "What It Does|Features|Capabilities|What Works|What's Working|What's Built|What's Done|"
        "What Is Done|What Exists|Implemented|Completed|Completed Work|Done|Shipped",
        "stack": "Stack|Tech Stack|Technology Stack|Technologies|Technologies Used",
        "status": "Status|Current Status|Current State|Current Focus|Current Work|Current Work Focus|Current Position|"
        "Project State|Active Work|Where We Are|Where Things Stand|Where I Left Off|Where We Left Off",
        "backlog": "Backlog|TODO|TODOs|To Do|To Dos|To Do List|TODO List|Next Steps|Next Step|Roadmap|Next Actions|"
        "Next Action|Next Tasks|Next Priority|Next Priorities|Next|Next Up|Up Next|What's Next|What's Left|"
        "What's Left to Build|What's Left to Do|Remaining Work|Remaining Tasks|Open Tasks|Open Items|Open Work|"
        "Pending Tasks|Pending Work|Action Items|Follow-ups|Future Work|Planned|Planned Work|Planned Features|"
        "Upcoming Work|Outstanding Work|Outstanding Tasks|Outstanding Items|Still to Do|Left to Do|Things to Do",
        "decisions": "Decisions|Key Decisions|Decisions Made|Decision Log|Decisions Log|Design Choices",
        "gotchas": "Gotchas|Known Issues|Known Problems|Known Bugs|Known Limitations|Pitfalls|Caveats|Quirks|"
        "Lessons Learned|Learnings|Troubleshooting|Footguns|Watch Out|Watch Out For|Things to Watch Out For",
    },
    branch="Current branch",
    uncommitted="Uncommitted work",
    common_words="the and is are of to for with not from that this it be by when on uses",
    months="January February March April May June July August September October November December",
)

# Words that leave an English heading's role as it is when they stand before its name: "Key Design Decisions".
QUALIFIERS = {
    "rules": "project user team code coding key important critical general core development working",
    "features": "key core main current implemented completed working existing",
    "stack": "current project technical",
    "status": "current project overall implementation",
    "backlog": "current project product immediate open pending remaining recommended suggested",
    "decisions": "key active recent current important major project architecture architectural design technical",
    "gotchas": "key known common current important critical project",
}

LANGUAGES = (
    ENGLISH,
    Language(
        name="Japanese",  # before Chinese, since it is also written with Chinese characters
        headings={
            "rules": "ルール|規約|開発ルール|作業ルール|コーディング規約",
            "features": "機能|主な機能|実装済み|実装済み機能|完了|完了済み",
            "stack": "技術スタック|使用技術",
            "status": "現在の状況|現状|状況|現在の状態|ステータス|現在のステータス|進捗状況|現在の作業|"
            "現在のフォーカス",
            "backlog": "次のステップ|次のアクション|次にやること|やること|残タスク|残作業|今後の予定|バックログ|"
            "ロードマップ|TODO",
            "decisions": "決定事項|設計判断|意思決定|重要な決定|重要な決定事項",
            "gotchas": "既知の問題|既知の課題|注意点|注意事項|ハマりどころ",
        },
        branch="現在のブランチ",
        uncommitted="未コミットの変更",
        script="[ぁ-ヿ]",
    ),
    Language(
        name="Traditional Chinese",  # told by common characters that the simplified script writes otherwise
        headings={
            "rules": "規則|約定|慣例|規範|開發規範",
            "features": "功能|主要功能|已完成|已完成功能|已實現功能",
            "stack": "技術棧|技術堆疊",
            "status": "目前狀態|當前狀態|狀態|現況|專案狀態|目前進度|當前進度",
            "backlog": "待辦事項|待辦|下一步|後續工作|路線圖|TODO",
            "decisions": "決策|關鍵決策|重要決策|技術決策|設計決策|決策記錄",
            "gotchas": "已知問題|注意事項",
        },
        branch="目前分支",
        uncommitted="未提交的變更",
        colon="：",
        script="[這們與為於對會說沒發將從應體實狀態當檔專關點數變]",
    ),
    Language(
        name="Simplified Chinese",
        headings={
            "rules": "规则|约定|规范|偏好|开发规范|开发约定|工作约定|用户偏好",
            "features": "功能|主要功能|核心功能|功能特性|已完成|已完成功能|已实现|已实现功能",
            "stack": "技术栈|技术选型",
            "status": "当前状态|状态|现状|项目状态|目前状态|当前进度|当前进展|当前焦点|当前重点|当前工作",
            "backlog": "待办事项|待办|待办任务|待办清单|"
            "下一步|下一步计划|下一步行动|下一步工作|后续计划|后续工作|待完成|路线图|TODO",
            "decisions": "决策|决定|关键决策|重要决策|技术决策|设计决策|架构决策|决策记录|关键技术决策|关键设计决策",
            "gotchas": "已知问题|注意事项|常见问题|踩坑记录|踩坑|经验教训",
        },
        branch="当前分支",
        uncommitted="未提交的改动",
        colon="：",
        script="[一-鿿]",
    ),
    Language(
        name="Korean",
        headings={
            "rules": "규칙|컨벤션|작업 규칙|개발 규칙",
            "features": "기능|주요 기능|구현된 기능|완료|완료된 작업",
            "stack": "기술 스택",
            "status": "현재 상태|상태|현황|현재 상황|진행 상황",
            "backlog": "할 일|다음 단계|다음 작업|남은 작업|백로그|로드맵|TODO",
            "decisions": "결정 사항|결정사항|주요 결정|주요 결정 사항|의사결정",
            "gotchas": "알려진 문제|알려진 이슈|주의 사항|주의사항",
        },
        branch="현재 브랜치",
        uncommitted="커밋하지 않은 변경",
        script="[가-힣]",
    ),
    Language(
        name="Russian",  # told by letters and words that its neighbours lack
        headings={
            "rules": "Правила|Соглашения|Договорённости|Предпочтения",
            "features": "Возможности|Функции|Что работает|Реализовано|Сделано|Что сделано",
            "stack": "Стек|Стек технологий|Технологии",
            "status": "Статус|Текущий статус|Состояние|Текущее состояние|Текущий фокус",
            "backlog": "Задачи|Следующие шаги|Что дальше|Что осталось|Планы|Бэклог|TODO",
            "decisions": "Решения|Ключевые решения|Принятые решения|Архитектурные решения",
            "gotchas": "Известные проблемы|Подводные камни|Грабли",
        },
        branch="Текущая ветка",
        uncommitted="Незакоммиченные изменения",
        script=r"[ыэё]|\bчто\b|тся\b",
        months="января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    ),
    Language(
        name="German",
        headings={
            "rules": "Regeln|Konventionen|Vereinbarungen|Vorlieben",
            "features": "Funktionen|Features|Was funktioniert|Umgesetzt|Erledigt",
            "stack": "Technologien|Stack|Tech-Stack",
            "status": "Status|Stand|Aktueller Stand|Aktueller Status|Aktueller Fokus|Projektstand|Projektstatus",
            "backlog": "Aufgaben|Offene Aufgaben|Offene Punkte|Nächste Schritte|Backlog|TODO|Roadmap",
            "decisions": "Entscheidungen|Wichtige Entscheidungen|Architekturentscheidungen",
            "gotchas": "Bekannte Probleme|Bekannte Fehler|Stolperfallen|Fallstricke",
        },
        branch="Aktueller Branch",
        uncommitted="Nicht committete Änderungen",
        common_words="der die das und ist sind nicht mit für auf wird werden von zu im ein eine bei nach über",
        months="Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    ),
    Language(
        name="French",
        headings={
            "rules": "Règles|Conventions|Préférences",
            "features": "Fonctionnalités|Ce qui fonctionne|Ce qui marche|Terminé",
            "stack": "Technologies|Stack|Stack technique",
            "status": "État actuel|État|Statut|Statut actuel|État du projet|Avancement",
            "backlog": "À faire|Prochaines étapes|Prochaines actions|Reste à faire|Tâches|Feuille de route|Backlog|"
            "TODO|Roadmap",
            "decisions": "Décisions|Décisions clés|Décisions techniques|Décisions prises",
            "gotchas": "Problèmes connus|Pièges|Points d'attention",
        },
        branch="Branche actuelle",
        uncommitted="Modifications non commitées",
        colon=" : ",
        common_words="le la les des du et est sont pas pour avec dans sur une au aux qui par en de",
        months="janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    ),
    Language(
        name="Spanish",
        headings={
            "rules": "Reglas|Convenciones|Preferencias|Acuerdos",
            "features": "Funcionalidades|Características|Qué funciona|Lo que funciona|Completado|Hecho",
            "stack": "Tecnologías|Stack|Stack tecnológico",
            "status": "Estado|Estado actual|Estado del proyecto|Foco actual",
            "backlog": "Pendientes|Pendiente|Tareas|Tareas pendientes|Próximos pasos|Siguientes pasos|Por hacer|"
            "Hoja de ruta|Backlog|TODO|Roadmap",
            "decisions": "Decisiones|Decisiones clave|Decisiones técnicas|Decisiones tomadas",
            "gotchas": "Problemas conocidos|Errores conocidos|Lecciones aprendidas",
        },
        branch="Rama actual",
        uncommitted="Cambios sin confirmar",
        common_words="el la los las del y es está están para con por una que se en de al",
        months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    ),
    Language(
        name="Portuguese",
        headings={
            "rules": "Regras|Convenções|Preferências|Acordos",
            "features": "Funcionalidades|O que funciona|Concluído|Feito",
            "stack": "Tecnologias|Stack",
            "status": "Estado atual|Estado|Status|Status atual|Situação atual|Foco atual",
            "backlog": "Pendências|Tarefas|Tarefas pendentes|Próximos passos|Próximas etapas|A fazer|Backlog|TODO|"
            "Roadmap",
            "decisions": "Decisões|Decisões técnicas|Decisões importantes|Decisões tomadas",
            "gotchas": "Problemas conhecidos|Armadilhas|Lições aprendidas",
        },
        branch="Branch atual",
        uncommitted="Alterações sem commit",
        common_words="o da dos das não é são está para com por uma um que em na ao de",
        months="janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    ),
    Language(
        name="Italian",
        headings={
            "rules": "Regole|Convenzioni|Preferenze",
            "features": "Funzionalità|Cosa funziona|Completato|Fatto",
            "stack": "Tecnologie|Stack",
            "status": "Stato|Stato attuale|Stato del progetto",
            "backlog": "Da fare|Prossimi passi|Cose da fare|Backlog|TODO|Roadmap",
            "decisions": "Decisioni|Decisioni chiave|Decisioni tecniche",
            "gotchas": "Problemi noti|Lezioni apprese",
        },
        branch="Branch attuale",
        uncommitted="Modifiche senza commit",
        common_words="il la gli le di della dei è sono che con una nel sul alla",
        months="gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    ),
)
